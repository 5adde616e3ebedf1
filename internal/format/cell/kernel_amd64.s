//go:build !purego

#include "textflag.h"

// Both kernels hold a cell in one vector, which ends where the cell does.
// SI is the text, R8 the cells, CX their number, DX the cell's index, DI its place and R9 the stride.

#define SPREAD(value, vector) \
	MOVL         $value, AX \
	VMOVD        AX, vector \
	VPBROADCASTD vector, vector

#define SETUP \
	MOVQ text+0(FP), SI       \
	MOVQ cells_base+8(FP), R8 \
	MOVQ cells_len+16(FP), CX \
	MOVQ out+32(FP), DI       \
	MOVQ stride+40(FP), R9    \
	LEAQ ·lastBytes(SB), R10  \
	XORL DX, DX               \
	SPREAD(0x30303030, X8)    \
	SPREAD(0x76767676, X9)    \
	SPREAD(0x010a010a, X10)   \
	SPREAD(0x00010064, X11)   \
	SPREAD(0x00012710, X12)

// LOAD sets R11 to 1 after a minus, BX to the length of the rest less one, and X0 to the rest,
// with digits as their values and zeros before it.
#define LOAD \
	MOVL    (R8)(DX*8), AX       \
	MOVL    4(R8)(DX*8), BX      \
	XORL    R11, R11             \
	CMPB    (SI)(AX*1), $'-'     \
	SETEQ   R11                  \
	VPXOR   -16(SI)(BX*1), X8, X0 \
	LEAQ    1(AX)(R11*1), AX     \
	SUBQ    AX, BX               \
	CMPQ    BX, $16              \
	JAE     done                 \
	VPAND   1(R10)(BX*1), X0, X0

// VALUE sets AX to the number that X0 spells, if it has only digits.
#define VALUE \
	VPADDUSB   X9, X0, X1        \
	VPMOVMSKB  X1, AX            \
	TESTL      AX, AX            \
	JNZ        done              \
	VPMADDUBSW X10, X0, X0       \
	VPMADDWD   X11, X0, X0       \
	VPACKUSDW  X0, X0, X0        \
	VPMADDWD   X12, X0, X0       \
	VMOVQ      X0, BX            \
	MOVL       BX, AX            \
	SHRQ       $32, BX           \
	IMUL3Q     $100000000, AX, AX \
	ADDQ       BX, AX

// func floatsAVX2(text *byte, cells []Span, out unsafe.Pointer, stride uintptr, point byte, unsure int) int
TEXT ·floatsAVX2(SB), NOSPLIT, $0-72
	SETUP
	VPBROADCASTB point+48(FP), X13
	VPXOR        X8, X13, X13
	LEAQ         ·closers(SB), R13
	LEAQ         ·scales(SB), R14
	JMP          test

cell:
	LOAD
	VPCMPEQB  X13, X0, X1
	VPMOVMSKB X1, AX
	ORL       $0x10000, AX
	TZCNTL    AX, R12
	CMPQ      R12, unsure+56(FP)
	JEQ       done

	// A mark alone is no number: BX is 0, and bit 15 of AX is set.
	SHLL $17, BX
	ORL  BX, AX
	CMPL AX, $0x18000
	JEQ  done

	LEAQ    (R12)(R12*1), AX
	VPSHUFB (R13)(AX*8), X0, X0
	VALUE
	MOVQ    $(1<<53), BX
	CMPQ    AX, BX
	JA      done

	SHLL       $5, R11
	ADDL       R12, R11
	VCVTSI2SDQ AX, X8, X0
	VDIVSD     (R14)(R11*8), X0, X0
	VMOVSD     X0, (DI)
	ADDQ       R9, DI
	INCQ       DX

test:
	CMPQ DX, CX
	JLT  cell

done:
	MOVQ DX, ret+64(FP)
	RET

// func integersAVX2(text *byte, cells []Span, out unsafe.Pointer, stride uintptr) int
TEXT ·integersAVX2(SB), NOSPLIT, $0-56
	SETUP
	JMP test

cell:
	LOAD
	VALUE
	NEGQ R11
	XORQ R11, AX
	SUBQ R11, AX
	MOVQ AX, (DI)
	ADDQ R9, DI
	INCQ DX

test:
	CMPQ DX, CX
	JLT  cell

done:
	MOVQ DX, ret+48(FP)
	RET
