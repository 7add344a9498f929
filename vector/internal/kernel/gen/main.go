// Command gen writes the kernels for amd64. Each has a Go twin in the parent
// folder, which says what it computes.
//
// A kernel whose name ends in SIMD needs no more than AVX2, and has a namesake in NEON.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	setKernels()
	roundedKernels()
	vectorKernels()
	levelKernels()
	rows256()
	rows512()
	Generate()
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// both writes a kernel at either width, and a third function that jumps to the one in use.
// Choosing in Go would add a call, which short vectors feel.
func both(kernel, signature string, body func(width)) {
	const avx512 = 2 // the instructionSet
	symbol := func(name string) Mem { return NewDataAddr(Symbol{Name: "·" + name}, 0) }
	jump := func(w width) {
		Instruction(&ir.Instruction{Opcode: "JMP", Operands: []Op{symbol(w.name(kernel))}, IsTerminal: true})
	}
	function(kernel+"SIMD", signature)
	CMPQ(symbol("inUse"), U8(avx512))
	JNE(LabelRef("narrow"))
	jump(zmm)
	Label("narrow")
	jump(ymm)
	for _, w := range []width{ymm, zmm} {
		function(w.name(kernel), signature)
		body(w)
		finish()
	}
}

func finish() {
	VZEROUPPER()
	RET()
}

func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

func integer(name string) reg.Register { return Load(Param(name), GP64()) }

// width is the bytes in a vector register.
type width int

const (
	ymm width = 32
	zmm width = 64
	// lanes are those of ymm.
	lanes = 8
)

func (w width) lanes() int { return int(w) / 4 }

func (w width) name(kernel string) string {
	if w == zmm {
		return kernel + "AVX512"
	}
	return kernel + "AVX2"
}

func (w width) vector() reg.VecVirtual {
	if w == zmm {
		return ZMM()
	}
	return YMM()
}

// part returns as much of a register as the width covers.
func (w width) part(v reg.VecVirtual) reg.Register {
	if w == zmm {
		return v.AsZ()
	}
	return v.AsY()
}

func (w width) vectors(n int) []reg.VecVirtual {
	all := make([]reg.VecVirtual, n)
	for i := range all {
		all[i] = w.vector()
	}
	return all
}

func (w width) zeros(n int) []reg.VecVirtual {
	all := w.vectors(n)
	for _, v := range all {
		VXORPS(v, v, v)
	}
	return all
}

func (w width) broadcast(from Op) reg.VecVirtual {
	v := w.vector()
	VBROADCASTSS(from, v)
	return v
}

// argument broadcasts a float32 argument.
func (w width) argument(name string) reg.VecVirtual {
	at, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return w.broadcast(at.Addr)
}

func (w width) constant(bits uint32) reg.VecVirtual {
	r, x := GP32(), XMM()
	MOVL(U32(bits), r)
	VMOVD(r, x)
	return w.broadcast(x)
}

func (w width) load(from Mem, n int) []reg.VecVirtual {
	all := w.vectors(n)
	for i, v := range all {
		VMOVUPS(from.Offset(int(w)*i), v)
	}
	return all
}

func (w width) store(all []reg.VecVirtual, to Mem) {
	for i, v := range all {
		VMOVUPS(v, to.Offset(int(w)*i))
	}
}

func advance(m Mem, bytes int) { ADDQ(U32(bytes), m.Base) }

func copyOf(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// repeat runs body while left is at least step, and takes step from it each time.
func repeat(label string, left reg.Register, step int, body func()) {
	CMPQ(left, U8(step))
	JL(LabelRef(label + "_end"))
	Label(label)
	body()
	SUBQ(U8(step), left)
	CMPQ(left, U8(step))
	JGE(LabelRef(label))
	Label(label + "_end")
}

// along runs body over left floats, n registers at a time, and advances the pointers.
func (w width) along(label string, left reg.Register, n int, pointers []Mem, body func(w width, n int)) {
	repeat(label, left, n*w.lanes(), func() {
		body(w, n)
		for _, p := range pointers {
			advance(p, n*int(w))
		}
	})
}

// each runs body over the function's n floats, which are a multiple of lanes.
func (w width) each(pointers []Mem, body func(w width, n int)) {
	left := integer("n")
	w.along("many", left, 4, pointers, body)
	ymm.along("one", left, 1, pointers, body)
}

// sumAcross returns the sum of the lanes of a ymm.
func sumAcross(v reg.VecVirtual) reg.Register {
	sum, other := v.AsX(), XMM()
	VEXTRACTF128(U8(1), v, other)
	VADDPS(other, sum, sum)
	VMOVHLPS(sum, sum, other)
	VADDPS(other, sum, sum)
	VMOVSHDUP(sum, other)
	VADDSS(other, sum, sum)
	return sum
}
