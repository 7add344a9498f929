//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// STEP encodes one symbol of lane k. R13 is the bytes that its value has left, DX the next
// word with fillers after those, and CX the match. SBBL adds two bytes for an escape and one
// for any other code, and ADCL moves on to the next value if nothing is left.
#define STEP(k, done) \
	MOVL    (k*lane__size+lane_at)(R11), AX;              \
	MOVL    (k*lane__size+lane_value)(R11), BX;           \
	MOVL    (k*lane__size+lane_size)(R11), R12;           \
	MOVL    (R10)(BX*4), R13;                             \
	SUBL    AX, R13;                                      \
	JZ      done;                                         \
	XORL    CX, CX;                                       \
	CMPL    R13, $8;                                      \
	CMOVLCS R13, CX;                                      \
	MOVQ    (R15)(CX*8), DX;                              \
	ORQ     (SI)(AX*1), DX;                               \
	MOVB    DX, 1(DI)(R12*1);                             \
	MOVWLZX DX, CX;                                       \
	MOVWLZX matcher_short(R8)(CX*2), CX;                  \
	IMUL3L  $0x3779B100, DX, R14;                         \
	SHRL    $(32-const_hashBits), R14;                    \
	LEAQ    (R14)(R14*2), R14;                            \
	ANDQ    matcher_long+longSymbol_mask(R8)(R14*8), DX;  \
	CMPQ    DX, matcher_long+longSymbol_word(R8)(R14*8);  \
	CMOVLEQ matcher_long+longSymbol_match(R8)(R14*8), CX; \
	MOVB    CX, (DI)(R12*1);                              \
	CMPB    CX, $const_escape;                            \
	SBBL    $-2, R12;                                     \
	MOVBLZX CH, CX;                                       \
	ADDL    CX, AX;                                       \
	SUBL    CX, R13;                                      \
	MOVL    AX, (k*lane__size+lane_at)(R11);              \
	MOVL    R12, (k*lane__size+lane_size)(R11);           \
done:                                                     \
	MOVL    R12, (R9)(BX*4);                              \
	CMPL    R13, $1;                                      \
	ADCL    $0, BX;                                       \
	MOVL    BX, (k*lane__size+lane_value)(R11)

// func stepLanes(m *matcher, lanes *[laneCount]lane, steps uint32, out *byte, ends *uint32, data *byte, valueEnds *uint32)
TEXT ·stepLanes(SB), NOSPLIT, $0-56
	MOVQ m+0(FP), R8
	MOVQ lanes+8(FP), R11
	MOVQ out+24(FP), DI
	MOVQ ends+32(FP), R9
	MOVQ data+40(FP), SI
	MOVQ valueEnds+48(FP), R10
	LEAQ ·fillers(SB), R15

turn:
	STEP(0, done0)
	STEP(1, done1)
	STEP(2, done2)
	STEP(3, done3)
	STEP(4, done4)
	STEP(5, done5)
	STEP(6, done6)
	STEP(7, done7)
	DECL steps+16(FP)
	JNZ  turn
	RET

#define LOAD(k, length, word) \
	MOVBLZX k(SI)(AX*1), length;          \
	MOVQ    Table_words(R8)(length*8), word; \
	MOVBLZX Table_lengths(R8)(length*1), length

#define STORE(k, length, word) \
	MOVW BX, (2*k)(R9)(AX*2); \
	MOVQ word, (DI)(BX*1);    \
	ADDQ length, BX

// func expandCodes(t *Table, positions *[blockCodes + 2]uint16, out unsafe.Pointer, codes []byte, i, size int) (nextCode, nextSize int)
TEXT ·expandCodes(SB), NOSPLIT, $0-80
	MOVQ t+0(FP), R8
	MOVQ positions+8(FP), R9
	MOVQ out+16(FP), DI
	MOVQ codes_base+24(FP), SI
	MOVQ i+48(FP), AX
	MOVQ size+56(FP), BX

	// The codes from the table's count on have no symbol.
	MOVQ  $const_eachByte, CX
	IMULQ Table_count(R8), CX
	MOVQ  CX, X8

eight:
	LEAQ     8(AX), CX
	CMPQ     CX, codes_len+32(FP)
	JGT      end
	MOVQ     (SI)(AX*1), X0
	MOVO     X0, X1
	PMAXUB   X8, X1
	PCMPEQB  X0, X1
	PMOVMSKB X1, CX
	TESTB    CX, CX
	JNZ      end

	// Loads come first, so that none waits to learn where a store goes.
	LOAD(0, CX, X0)
	LOAD(1, DX, X1)
	LOAD(2, R10, X2)
	LOAD(3, R11, X3)
	LOAD(4, R12, X4)
	LOAD(5, R13, X5)
	LOAD(6, R14, X6)
	LOAD(7, R15, X7)
	STORE(0, CX, X0)
	STORE(1, DX, X1)
	STORE(2, R10, X2)
	STORE(3, R11, X3)
	STORE(4, R12, X4)
	STORE(5, R13, X5)
	STORE(6, R14, X6)
	STORE(7, R15, X7)
	ADDQ $8, AX
	JMP  eight

end:
	MOVQ AX, nextCode+64(FP)
	MOVQ BX, nextSize+72(FP)
	RET
