//go:build !purego

#include "textflag.h"

// func rankAVX2(ranks, words *[rankSize]int64, n int)
// Sixteen words at a time meet every word in turn.
TEXT ·rankAVX2(SB), NOSPLIT, $0-24
	MOVQ ranks+0(FP), DI
	MOVQ words+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

sixteen:
	VMOVDQU (SI)(AX*8), Y0
	VMOVDQU 32(SI)(AX*8), Y1
	VMOVDQU 64(SI)(AX*8), Y2
	VMOVDQU 96(SI)(AX*8), Y3
	VPXOR   Y4, Y4, Y4
	VPXOR   Y5, Y5, Y5
	VPXOR   Y6, Y6, Y6
	VPXOR   Y7, Y7, Y7
	MOVQ    CX, DX

word:
	VPBROADCASTQ -8(SI)(DX*8), Y8
	VPCMPGTQ     Y8, Y0, Y9
	VPCMPGTQ     Y8, Y1, Y10
	VPCMPGTQ     Y8, Y2, Y11
	VPCMPGTQ     Y8, Y3, Y12
	VPSUBQ       Y9, Y4, Y4
	VPSUBQ       Y10, Y5, Y5
	VPSUBQ       Y11, Y6, Y6
	VPSUBQ       Y12, Y7, Y7
	DECQ         DX
	JNZ          word

	VMOVDQU Y4, (DI)(AX*8)
	VMOVDQU Y5, 32(DI)(AX*8)
	VMOVDQU Y6, 64(DI)(AX*8)
	VMOVDQU Y7, 96(DI)(AX*8)
	ADDQ    $16, AX
	CMPQ    AX, CX
	JLT     sixteen
	VZEROUPPER
	RET

// The carry says whether the word lies right of the node.
#define DOWN(node, word) CMPQ (SI)(node*8), word; ADCQ node, node

#define START(node, word) MOVQ (BX), word; ADDQ R14, BX; MOVL $1, node

// func descendFours(tree *uint64, leaves uint64, buckets *uint16, words *uint64, strideBytes, fours int)
TEXT ·descendFours(SB), NOSPLIT, $0-48
	MOVQ tree+0(FP), SI
	MOVQ buckets+16(FP), DI
	MOVQ words+24(FP), BX
	MOVQ strideBytes+32(FP), R14

four:
	START(AX, R8)
	START(CX, R9)
	START(DX, R10)
	START(R12, R11)
	MOVQ leaves+8(FP), R13
	SHRQ $1, R13

level:
	DOWN(AX, R8)
	DOWN(CX, R9)
	DOWN(DX, R10)
	DOWN(R12, R11)
	SHRQ $1, R13
	JNZ  level

	MOVQ leaves+8(FP), R13
	SUBQ R13, AX
	SUBQ R13, CX
	SUBQ R13, DX
	SUBQ R13, R12
	MOVW AX, (DI)
	MOVW CX, 2(DI)
	MOVW DX, 4(DI)
	MOVW R12, 6(DI)
	ADDQ $8, DI
	DECQ fours+40(FP)
	JNZ  four
	RET
