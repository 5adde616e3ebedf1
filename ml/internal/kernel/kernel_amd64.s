//go:build !purego

#include "textflag.h"

// Y0 to Y3 hold a group of rows, R8 is the bytes from one column to the next, and CX counts groups.

#define CLEAR_GROUP \
	VXORPD Y0, Y0, Y0; \
	VXORPD Y1, Y1, Y1; \
	VXORPD Y2, Y2, Y2; \
	VXORPD Y3, Y3, Y3

// func combineAVX2(out, x, w []float64, bias float64)
TEXT ·combineAVX2(SB), NOSPLIT, $0-80
	MOVQ         out_base+0(FP), DI
	MOVQ         out_len+8(FP), CX
	MOVQ         x_base+24(FP), SI
	MOVQ         w_base+48(FP), R9
	MOVQ         w_len+56(FP), R10
	VBROADCASTSD bias+72(FP), Y5
	LEAQ         (CX*8), R8
	SHRQ         $4, CX

group:
	VMOVAPD Y5, Y0
	VMOVAPD Y5, Y1
	VMOVAPD Y5, Y2
	VMOVAPD Y5, Y3
	MOVQ    SI, AX
	XORQ    BX, BX

column:
	VBROADCASTSD (R9)(BX*8), Y4
	VFMADD231PD  (AX), Y4, Y0
	VFMADD231PD  32(AX), Y4, Y1
	VFMADD231PD  64(AX), Y4, Y2
	VFMADD231PD  96(AX), Y4, Y3
	ADDQ         R8, AX
	INCQ         BX
	CMPQ         BX, R10
	JLT          column

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	ADDQ    $128, SI
	ADDQ    $128, DI
	DECQ    CX
	JNZ     group
	VZEROUPPER
	RET

// func projectAVX2(sums, x, r []float64)
TEXT ·projectAVX2(SB), NOSPLIT, $0-72
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), R10
	MOVQ x_base+24(FP), SI
	MOVQ r_base+48(FP), R9
	MOVQ r_len+56(FP), R8
	SHLQ $3, R8
	MOVQ R8, DX
	ANDQ $-128, DX

column:
	CLEAR_GROUP
	XORQ AX, AX

group:
	VMOVUPD     (R9)(AX*1), Y4
	VMOVUPD     32(R9)(AX*1), Y5
	VMOVUPD     64(R9)(AX*1), Y6
	VMOVUPD     96(R9)(AX*1), Y7
	VFMADD231PD (SI)(AX*1), Y4, Y0
	VFMADD231PD 32(SI)(AX*1), Y5, Y1
	VFMADD231PD 64(SI)(AX*1), Y6, Y2
	VFMADD231PD 96(SI)(AX*1), Y7, Y3
	ADDQ        $128, AX
	CMPQ        AX, DX
	JLT         group

	VADDPD       Y2, Y0, Y0
	VADDPD       Y3, Y1, Y1
	VADDPD       Y1, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VUNPCKHPD    X0, X0, X1
	VADDSD       X1, X0, X0
	VADDSD       (DI), X0, X0
	VMOVSD       X0, (DI)
	ADDQ         $8, DI
	ADDQ         R8, SI
	DECQ         R10
	JNZ          column
	VZEROUPPER
	RET

#define ADD_SQUARE(offset, sum) \
	VSUBPD      offset(AX), Y4, Y6; \
	VFMADD231PD Y6, Y6, sum

// Comparison 0x11 is "less than".
#define KEEP_LESS(offset, sum) \
	VMOVUPD   offset(DI), Y6; \
	VMOVUPD   offset(DX), Y7; \
	VCMPPD    $0x11, Y6, sum, Y8; \
	VMINPD    Y6, sum, Y6; \
	VBLENDVPD Y8, Y5, Y7, Y7; \
	VMOVUPD   Y6, offset(DI); \
	VMOVUPD   Y7, offset(DX)

// func closerAVX2(least []float64, nearest []int64, x, centre []float64, id int64)
TEXT ·closerAVX2(SB), NOSPLIT, $0-104
	MOVQ         least_base+0(FP), DI
	MOVQ         least_len+8(FP), CX
	MOVQ         nearest_base+24(FP), DX
	MOVQ         x_base+48(FP), SI
	MOVQ         centre_base+72(FP), R9
	MOVQ         centre_len+80(FP), R10
	VPBROADCASTQ id+96(FP), Y5
	LEAQ         (CX*8), R8
	SHRQ         $4, CX

group:
	CLEAR_GROUP
	MOVQ SI, AX
	XORQ BX, BX

column:
	VBROADCASTSD (R9)(BX*8), Y4
	ADD_SQUARE(0, Y0)
	ADD_SQUARE(32, Y1)
	ADD_SQUARE(64, Y2)
	ADD_SQUARE(96, Y3)
	ADDQ         R8, AX
	INCQ         BX
	CMPQ         BX, R10
	JLT          column

	KEEP_LESS(0, Y0)
	KEEP_LESS(32, Y1)
	KEEP_LESS(64, Y2)
	KEEP_LESS(96, Y3)
	ADDQ $128, SI
	ADDQ $128, DI
	ADDQ $128, DX
	DECQ CX
	JNZ  group
	VZEROUPPER
	RET

#define ENTRY(i) (32*(i))(R9)
#define ONE ENTRY(18)

// A group's four vectors take each step together, since a step waits for the one before. Each has
// three registers. Y13 and Y14 are the logLoss, and Y15 is the sign bit.

// REDUCE leaves what exp calls r and rounded, and starts its series p.
#define REDUCE(offset, r, rounded, p) \
	VMOVUPD     offset(DI), r; \
	VORPD       Y15, r, r; \
	VMAXPD      ENTRY(0), r, r; \
	VMOVUPD     ENTRY(2), rounded; \
	VFMADD231PD ENTRY(1), r, rounded; \
	VSUBPD      ENTRY(2), rounded, p; \
	VFMADD231PD ENTRY(3), p, r; \
	VFMADD231PD ENTRY(4), p, r; \
	VMOVUPD     ENTRY(5), p

#define HORNER(i) \
	VMOVUPD     ENTRY(5+i), Y12; \
	VFMADD213PD Y12, Y0, Y2; \
	VFMADD213PD Y12, Y3, Y5; \
	VFMADD213PD Y12, Y6, Y8; \
	VFMADD213PD Y12, Y9, Y11

// FINISH turns p into e, and b into the score times the label, whose sign picks 1 or e. The order
// of the operands of VMINPD keeps a NaN.
#define FINISH(offset, a, b, p) \
	VPSLLQ    $52, b, b; \
	VPADDQ    b, p, p; \
	VMOVUPD   offset(SI), a; \
	VMULPD    offset(DI), a, b; \
	VXORPD    Y12, Y12, Y12; \
	VMINPD    b, Y12, Y12; \
	VSUBPD    Y12, Y13, Y13; \
	VADDPD    ONE, p, Y12; \
	VMULPD    Y12, Y14, Y14; \
	VBLENDVPD b, ONE, p, p; \
	VXORPD    Y15, a, a; \
	VMULPD    a, p, p; \
	VDIVPD    Y12, p, p; \
	VMOVUPD   p, offset(DI)

// func logisticAVX2(z, y []float64, l *logLoss, table *[len(expTable)][4]float64)
TEXT ·logisticAVX2(SB), NOSPLIT, $0-64
	MOVQ     z_base+0(FP), DI
	MOVQ     z_len+8(FP), CX
	MOVQ     y_base+24(FP), SI
	MOVQ     l+48(FP), DX
	MOVQ     table+56(FP), R9
	VMOVUPD  (DX), Y13
	VMOVUPD  32(DX), Y14
	VPCMPEQQ Y15, Y15, Y15
	VPSLLQ   $63, Y15, Y15
	SHRQ     $4, CX

group:
	REDUCE(0, Y0, Y1, Y2)
	REDUCE(32, Y3, Y4, Y5)
	REDUCE(64, Y6, Y7, Y8)
	REDUCE(96, Y9, Y10, Y11)
	HORNER(1); HORNER(2); HORNER(3); HORNER(4); HORNER(5); HORNER(6); HORNER(7)
	HORNER(8); HORNER(9); HORNER(10); HORNER(11); HORNER(12); HORNER(13)
	FINISH(0, Y0, Y1, Y2)
	FINISH(32, Y3, Y4, Y5)
	FINISH(64, Y6, Y7, Y8)
	FINISH(96, Y9, Y10, Y11)
	ADDQ $128, SI
	ADDQ $128, DI
	DECQ CX
	JNZ  group

	VMOVUPD Y13, (DX)
	VMOVUPD Y14, 32(DX)
	VZEROUPPER
	RET
