//go:build !purego

#include "textflag.h"

// func prefetch(addresses []uintptr, last uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1
	MOVD last+24(FP), R2
	CBZ  R1, done

loop:
	MOVD.P 8(R0), R3
	MOVD   R2, R4

line:
	ADD  R4, R3, R5
	PRFM (R5), PLDL1KEEP
	SUBS $64, R4
	BGT  line
	PRFM (R3), PLDL1KEEP
	SUB  $1, R1
	CBNZ R1, loop

done:
	RET
