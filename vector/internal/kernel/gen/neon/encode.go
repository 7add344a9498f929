package main

import (
	"fmt"
	"strings"
)

// Go's assembler lacks most vector arithmetic, so that is written as words. The
// comment beside each is in Arm's syntax, with the destination first, as operands are here.

// instruction takes its syntax with a V for each register, and its word with all of them 0.
func instruction(syntax string, word uint32, registers ...vector) {
	for i, r := range registers {
		word |= uint32(r) << []int{0, 5, 16}[i]
		syntax = strings.Replace(syntax, "V", fmt.Sprintf("v%d", r), 1)
	}
	emit("WORD $0x%08x // %s", word, syntax)
}

func unary(syntax string, word uint32) func(d, n vector) {
	return func(d, n vector) { instruction(syntax, word, d, n) }
}

func binary(syntax string, word uint32) func(d, n, m vector) {
	return func(d, n, m vector) { instruction(syntax, word, d, n, m) }
}

// byLane is for instructions that take one 32-bit lane of their last operand.
func byLane(syntax string, word uint32) func(d, n, m vector, lane int) {
	return func(d, n, m vector, lane int) {
		instruction(fmt.Sprintf("%s[%d]", syntax, lane), word|uint32(lane&1)<<21|uint32(lane>>1)<<11, d, n, m)
	}
}

var (
	fabs   = unary("fabs V.4s, V.4s", 0x4ea0f800)
	fcvtl  = unary("fcvtl V.2d, V.2s", 0x0e617800)
	fcvtl2 = unary("fcvtl2 V.2d, V.4s", 0x4e617800)
	frintz = unary("frintz V.4s, V.4s", 0x4ea19800)
	rev64  = unary("rev64 V.4s, V.4s", 0x4ea00800)
	sadalp = unary("sadalp V.4s, V.8h", 0x4e606800)
	scvtf  = unary("scvtf V.4s, V.4s", 0x4e21d800)

	addp   = binary("addp V.4s, V.4s, V.4s", 0x4ea0bc00)
	bit    = binary("bit V.16b, V.16b, V.16b", 0x6ea01c00)
	ext8   = binary("ext V.16b, V.16b, V.16b, #8", 0x6e004000)
	fadd   = binary("fadd V.4s, V.4s, V.4s", 0x4e20d400)
	fadd2d = binary("fadd V.2d, V.2d, V.2d", 0x4e60d400)
	faddp  = binary("faddp V.4s, V.4s, V.4s", 0x6e20d400)
	fmax   = binary("fmax V.4s, V.4s, V.4s", 0x4e20f400)
	fmin   = binary("fmin V.4s, V.4s, V.4s", 0x4ea0f400)
	fminnm = binary("fminnm V.4s, V.4s, V.4s", 0x4ea0c400)
	fmla   = binary("fmla V.4s, V.4s, V.4s", 0x4e20cc00)
	fmls   = binary("fmls V.4s, V.4s, V.4s", 0x4ea0cc00)
	fmul   = binary("fmul V.4s, V.4s, V.4s", 0x6e20dc00)
	fsub   = binary("fsub V.4s, V.4s, V.4s", 0x4ea0d400)
	sdot   = binary("sdot V.4s, V.16b, V.16b", 0x4e809400)
	smin   = binary("smin V.4s, V.4s, V.4s", 0x4ea06c00)
	smull  = binary("smull V.8h, V.8b, V.8b", 0x0e20c000)
	smull2 = binary("smull2 V.8h, V.16b, V.16b", 0x4e20c000)
	trn1   = binary("trn1 V.4s, V.4s, V.4s", 0x4e802800)
	trn12d = binary("trn1 V.2d, V.2d, V.2d", 0x4ec02800)
	trn2   = binary("trn2 V.4s, V.4s, V.4s", 0x4e806800)
	trn22d = binary("trn2 V.2d, V.2d, V.2d", 0x4ec06800)

	fmlaLane = byLane("fmla V.4s, V.4s, V.s", 0x4f801000)
	fmlsLane = byLane("fmls V.4s, V.4s, V.s", 0x4f805000)
	sdotLane = byLane("sdot V.4s, V.16b, V.4b", 0x4f80e000)
)
