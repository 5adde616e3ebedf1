//go:build !purego

#include "go_asm.h"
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

#define SPREAD(value, low, vector) \
	MOVL         $value, AX \
	VMOVD        AX, low    \
	VPBROADCASTB low, vector

// MASK sets a register to the bytes of Y4 and Y5 that equal those of a vector.
#define MASK(vector, mask) \
	VPCMPEQB  vector, Y4, Y6 \
	VPCMPEQB  vector, Y5, Y7 \
	VPMOVMSKB Y6, mask       \
	VPMOVMSKB Y7, R13        \
	SHLQ      $32, R13       \
	ORQ       R13, mask

// AFTER sets shifted to the bytes that follow those of mask, and updates the carry.
#define AFTER(mask, carry, shifted) \
	MOVQ carry, shifted             \
	LEAQ (shifted)(mask*2), shifted \
	MOVQ mask, R13                  \
	SHRQ $63, R13                   \
	MOVQ R13, carry

// func unquotedAVX2(masks []uint64, text []byte, separator byte, s *quoteState) int
TEXT ·unquotedAVX2(SB), NOSPLIT, $0-72
	MOVQ         text_base+24(FP), SI
	MOVQ         s+56(FP), DI
	VPBROADCASTB separator+48(FP), Y0
	SPREAD(0x0a, X1, Y1)
	SPREAD(0x22, X2, Y2)
	SPREAD(0x0d, X3, Y3)
	VPCMPEQB     X8, X8, X8
	XORL         CX, CX
	JMP          test

word:
	VMOVDQU (SI), Y4
	VMOVDQU 32(SI), Y5
	MASK(Y2, AX)                       // quotes
	MASK(Y0, BX)
	MASK(Y1, DX)                       // newlines
	MASK(Y3, R8)                       // returns
	ORQ     DX, BX                     // delimiters
	ORQ     AX, quoteState_quotes(DI)
	ORQ     R8, quoteState_returns(DI)

	VMOVQ      AX, X6
	VPCLMULQDQ $0, X8, X6, X6
	VMOVQ      X6, R9
	XORQ       quoteState_inside(DI), R9 // inside
	MOVQ       R9, R13
	SARQ       $63, R13
	MOVQ       R13, quoteState_inside(DI)

	MOVQ  BX, R10
	ORQ   AX, R10                               // edge
	AFTER(R10, quoteState_afterEdge(DI), R11)
	ANDNQ AX, R11, R11
	ANDQ  R9, R11                               // bad: an opening quote within a cell
	ANDNQ AX, R9, R14
	AFTER(R14, quoteState_afterClosing(DI), R12)
	ANDQ  R12, AX
	ORQ   AX, quoteState_escapes(DI)
	ANDQ  R12, R8                               // closingCR
	ORQ   R8, R10
	ANDNQ R12, R10, R10
	ORQ   R10, R11                              // or text after a closing quote
	AFTER(R8, quoteState_afterCR(DI), R12)
	ANDNQ R12, DX, R12
	ORQ   R12, R11                              // or after its CR

	ANDNQ   BX, R9, BX
	LEAQ    -1(R11), AX
	ANDNQ   AX, R11, AX
	ANDQ    AX, BX
	MOVQ    masks_base+0(FP), AX
	MOVQ    BX, (AX)(CX*8)
	ANDQ    BX, DX
	POPCNTQ BX, BX
	POPCNTQ DX, DX
	ADDQ    BX, quoteState_delimiters(DI)
	ADDQ    DX, quoteState_newlines(DI)
	ADDQ    $64, SI
	INCQ    CX
	TESTQ   R11, R11
	JNZ     fault

test:
	CMPQ CX, masks_len+8(FP)
	JLT  word
	XORL R11, R11

fault:
	MOVQ R11, quoteState_bad(DI)
	MOVQ CX, ret+64(FP)
	VZEROUPPER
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
