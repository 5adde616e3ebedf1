//go:build !purego

#include "textflag.h"

// func prefetch(addresses []uintptr, last uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ  addresses_base+0(FP), SI
	MOVQ  addresses_len+8(FP), CX
	MOVQ  last+24(FP), DX
	TESTQ CX, CX
	JZ    done

loop:
	MOVQ (SI), AX
	MOVQ DX, BX

line:
	PREFETCHT0 (AX)(BX*1)
	SUBQ       $64, BX
	JG         line
	PREFETCHT0 (AX)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        loop

done:
	RET
