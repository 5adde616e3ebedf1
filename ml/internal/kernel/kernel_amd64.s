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
#define HORNER(i) VFMADD213PD ENTRY(5+i), Y2, Y5

// func logisticAVX2(z, y []float64, l *logLoss, table *[len(expTable)][4]float64)
TEXT ·logisticAVX2(SB), NOSPLIT, $0-64
	MOVQ     z_base+0(FP), DI
	MOVQ     z_len+8(FP), CX
	MOVQ     y_base+24(FP), SI
	MOVQ     l+48(FP), DX
	MOVQ     table+56(FP), R9
	VMOVUPD  (DX), Y8            // the sum
	VMOVUPD  32(DX), Y9          // the product
	VXORPD   Y10, Y10, Y10       // zero
	VMOVUPD  ENTRY(18), Y11      // one
	VPCMPEQQ Y12, Y12, Y12
	VPSLLQ   $63, Y12, Y12       // the sign bit
	VMOVUPD  ENTRY(2), Y13       // the rounder

rows:
	VXORPD (SI), Y12, Y0 // -y
	VMULPD (DI), Y0, Y1  // wrong
	VORPD  Y12, Y1, Y2
	VMAXPD ENTRY(0), Y2, Y2

	VMOVAPD     Y13, Y3
	VFMADD231PD ENTRY(1), Y2, Y3 // rounded
	VSUBPD      Y13, Y3, Y4      // k
	VFMADD231PD ENTRY(3), Y4, Y2
	VFMADD231PD ENTRY(4), Y4, Y2 // r
	VMOVUPD     ENTRY(5), Y5
	HORNER(1); HORNER(2); HORNER(3); HORNER(4); HORNER(5); HORNER(6); HORNER(7)
	HORNER(8); HORNER(9); HORNER(10); HORNER(11); HORNER(12); HORNER(13)
	VPSLLQ      $52, Y3, Y3
	VPADDQ      Y3, Y5, Y5       // e

	VMAXPD    Y1, Y10, Y3      // in this order a NaN stays one
	VADDPD    Y3, Y8, Y8
	VADDPD    Y11, Y5, Y4
	VMULPD    Y4, Y9, Y9
	VBLENDVPD Y1, Y5, Y11, Y5  // e if wrong is negative, or else 1
	VMULPD    Y0, Y5, Y5
	VDIVPD    Y4, Y5, Y5
	VMOVUPD   Y5, (DI)
	ADDQ      $32, SI
	ADDQ      $32, DI
	SUBQ      $4, CX
	JNZ       rows

	VMOVUPD Y8, (DX)
	VMOVUPD Y9, 32(DX)
	VZEROUPPER
	RET
