//go:build !purego

#include "textflag.h"

// func matchAVX2(masks []uint64, text []byte, a, b byte) int
TEXT ·matchAVX2(SB), NOSPLIT, $0-64
	MOVQ         masks_base+0(FP), DI
	MOVQ         masks_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVBLZX      a+48(FP), AX
	MOVBLZX      b+49(FP), BX
	VMOVD        AX, X0
	VMOVD        BX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
	XORL         DX, DX
	TESTQ        CX, CX
	JZ           done

word:
	VMOVDQU   (SI), Y2
	VMOVDQU   32(SI), Y3
	VPCMPEQB  Y0, Y2, Y4
	VPCMPEQB  Y1, Y2, Y2
	VPCMPEQB  Y0, Y3, Y5
	VPCMPEQB  Y1, Y3, Y3
	VPOR      Y4, Y2, Y2
	VPOR      Y5, Y3, Y3
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	MOVQ      AX, (DI)
	POPCNTQ   AX, AX
	ADDQ      AX, DX
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       word

done:
	VZEROUPPER
	MOVQ DX, ret+56(FP)
	RET

// POSITION moves the lowest bit of AX, as a position from R8, to off(R10).
#define POSITION(off) \
	TZCNTQ AX, BX      \
	BLSRQ  AX, AX      \
	ADDL   R8, BX      \
	MOVL   BX, off(R10)

// func flattenBMI(out []int32, masks []uint64, atLeast int)
TEXT ·flattenBMI(SB), NOSPLIT, $0-56
	MOVQ  out_base+0(FP), DI
	MOVQ  masks_base+24(FP), SI
	MOVQ  masks_len+32(FP), CX
	MOVQ  atLeast+48(FP), R9
	XORL  R8, R8
	TESTQ CX, CX
	JZ    done

word:
	MOVQ    (SI), AX
	POPCNTQ AX, DX
	MOVQ    DI, R10
	LEAQ    (DI)(DX*4), DI
	CMPQ    DX, R9
	CMOVQLT R9, DX

four:
	POSITION(0)
	POSITION(4)
	POSITION(8)
	POSITION(12)
	ADDQ $16, R10
	SUBQ $4, DX
	JGT  four

	ADDL $64, R8
	ADDQ $8, SI
	DECQ CX
	JNZ  word

done:
	RET

// The bytes 0 to 63.
DATA ascending<>+0(SB)/8, $0x0706050403020100
DATA ascending<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA ascending<>+16(SB)/8, $0x1716151413121110
DATA ascending<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA ascending<>+32(SB)/8, $0x2726252423222120
DATA ascending<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA ascending<>+48(SB)/8, $0x3736353433323130
DATA ascending<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL ascending<>(SB), RODATA|NOPTR, $64

// func flattenAVX512(out []int32, masks []uint64, atLeast int)
TEXT ·flattenAVX512(SB), NOSPLIT, $0-56
	MOVQ         out_base+0(FP), DI
	MOVQ         masks_base+24(FP), SI
	MOVQ         masks_len+32(FP), CX
	MOVQ         atLeast+48(FP), R9
	VMOVDQU8     ascending<>(SB), Z0
	VPXORD       Z1, Z1, Z1          // the position of the word
	MOVL         $64, AX
	VPBROADCASTD AX, Z2
	TESTQ        CX, CX
	JZ           done

word:
	KMOVQ       (SI), K1
	POPCNTQ     (SI), DX
	VMOVDQA64   Z0, Z3          // zero-masking would wait for the old Z3 on some processors
	VPCOMPRESSB Z0, K1, Z3
	MOVQ        DI, R10
	LEAQ        (DI)(DX*4), DI
	CMPQ        DX, R9
	CMOVQLT     R9, DX

sixteen:
	VPMOVZXBD X3, Z4
	VPADDD    Z1, Z4, Z4
	VMOVDQU32 Z4, (R10)
	VALIGND   $4, Z3, Z3, Z3
	ADDQ      $64, R10
	SUBQ      $16, DX
	JGT       sixteen

	VPADDD Z2, Z1, Z1
	ADDQ   $8, SI
	DECQ   CX
	JNZ    word

done:
	VZEROUPPER
	RET
