package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"slices"
	"strings"
)

const lanes = 4

// vector and general are the numbers of registers.
type (
	vector  int
	general int
)

var (
	text, stubs strings.Builder
	// The state of the function that is being written.
	offsets      map[string]int
	freeVectors  []vector
	freeGenerals []general
	labels       int
)

func emit(format string, operands ...any) { fmt.Fprintf(&text, "\t"+format+"\n", operands...) }

// function writes a function whose arguments and results take four or eight bytes.
func function(name, signature string, body func()) {
	parsed, err := parser.ParseExpr("func" + signature)
	if err != nil {
		panic(err)
	}
	offsets, labels = map[string]int{}, 0
	end := 0
	for _, list := range []*ast.FieldList{parsed.(*ast.FuncType).Params, parsed.(*ast.FuncType).Results} {
		if list == nil {
			continue
		}
		end = (end + 7) &^ 7
		for _, field := range list.List {
			size := 8
			if types.ExprString(field.Type) == "float32" {
				size = 4
			}
			for _, name := range field.Names {
				offsets[name.Name] = (end + size - 1) / size * size
				end = offsets[name.Name] + size
			}
		}
	}
	freeVectors, freeGenerals = upTo[vector](32), upTo[general](18) // R18 is the platform's
	fmt.Fprintf(&stubs, "\n//go:noescape\nfunc %s%s\n", name, signature)
	fmt.Fprintf(&text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, signature, end)
	body()
	emit("RET")
}

func upTo[T ~int](n T) (all []T) {
	for i := T(0); i < n; i++ {
		all = append(all, i)
	}
	return all
}

// scope frees the registers that body takes.
func scope(body func()) {
	vectors, generals := freeVectors, freeGenerals
	body()
	freeVectors, freeGenerals = vectors, generals
}

// vectors panics if there are not so many left.
func vectors(n int) []vector {
	all := slices.Clone(freeVectors[:n])
	freeVectors = freeVectors[n:]
	return all
}

func newVector() vector { return vectors(1)[0] }

func newGeneral() general {
	r := freeGenerals[0]
	freeGenerals = freeGenerals[1:]
	return r
}

func place(name string) string {
	offset, ok := offsets[name]
	if !ok {
		panic("no argument " + name)
	}
	return fmt.Sprintf("%s+%d(FP)", name, offset)
}

// argument loads a pointer or an int.
func argument(name string) general {
	r := newGeneral()
	emit("MOVD %s, R%d", place(name), r)
	return r
}

// floatArgument broadcasts a float32.
func floatArgument(name string) vector {
	v := newVector()
	emit("FMOVS %s, F%d", place(name), v)
	dup(v, v, 0)
	return v
}

func dup(d, n vector, lane int) { emit("VDUP V%d.S[%d], V%d.S4", n, lane, d) }

func broadcast(from general) vector {
	v := newVector()
	emit("VDUP R%d, V%d.S4", from, v)
	return v
}

// constant repeats two lanes.
func constant(even, odd uint32) vector {
	v := newVector()
	scope(func() {
		r := newGeneral()
		emit("MOVD $%#x, R%d", uint64(odd)<<32|uint64(even), r)
		emit("VDUP R%d, V%d.D2", r, v)
	})
	return v
}

func repeated(bits uint32) vector { return constant(bits, bits) }

func zeros(n int) []vector {
	all := vectors(n)
	for _, v := range all {
		emit("VMOVI $0, V%d.B16", v)
	}
	return all
}

func load(from general, offset, n int) []vector {
	all := vectors(n)
	for i := 0; i+1 < n; i += 2 {
		emit("FLDPQ %d(R%d), (F%d, F%d)", offset+16*i, from, all[i], all[i+1])
	}
	if n%2 == 1 {
		emit("FMOVQ %d(R%d), F%d", offset+16*(n-1), from, all[n-1])
	}
	return all
}

func store(to general, offset int, all ...vector) {
	for ; len(all) > 1; all, offset = all[2:], offset+32 {
		emit("FSTPQ (F%d, F%d), %d(R%d)", all[0], all[1], offset, to)
	}
	if len(all) == 1 {
		emit("FMOVQ F%d, %d(R%d)", all[0], offset, to)
	}
}

func advance(bytes int, pointers ...general) {
	for _, p := range pointers {
		emit("ADD $%d, R%d", bytes, p)
	}
}

func copyOf(r general) general {
	c := newGeneral()
	emit("MOVD R%d, R%d", r, c)
	return c
}

// spaced returns n new pointers, stride bytes apart.
func spaced(first, stride general, n int) []general {
	all := []general{copyOf(first)}
	for i := 1; i < n; i++ {
		all = append(all, newGeneral())
		emit("ADD R%d, R%d, R%d", stride, all[i-1], all[i])
	}
	return all
}

func newLabel() string {
	labels++
	return fmt.Sprint("l", labels)
}

func label(name string) { fmt.Fprintf(&text, "\n%s:\n", name) }

// branch jumps if a is to b as the condition says, such as LT.
func branch(a general, condition string, b general, to string) {
	emit("CMP R%d, R%d", b, a)
	emit("B%s %s", condition, to)
}

// repeat runs body, in a scope, while left is at least step, and takes step from it each time.
func repeat(left general, step int, body func()) {
	start, end := newLabel(), newLabel()
	emit("SUBS $%d, R%d", step, left)
	emit("BLT %s", end)
	label(start)
	scope(body)
	emit("SUBS $%d, R%d", step, left)
	emit("BGE %s", start)
	label(end)
	advance(step, left)
}

// each runs body over the function's n floats, many registers at a time and then one,
// and advances the pointers.
func each(many int, pointers []general, body func(n int)) {
	left := argument("n")
	for _, n := range []int{many, 1} {
		repeat(left, n*lanes, func() {
			body(n)
			advance(16*n, pointers...)
		})
	}
}

// returnSum adds up all lanes of some registers.
func returnSum(name string, sums []vector) {
	for ; len(sums) > 1; sums = sums[:len(sums)/2] {
		for i, other := range sums[len(sums)/2:] {
			fadd(sums[i], sums[i], other)
		}
	}
	faddp(sums[0], sums[0], sums[0])
	faddp(sums[0], sums[0], sums[0])
	emit("FMOVS F%d, %s", sums[0], place(name))
}

// transpose turns four registers in place.
func transpose(x []vector) {
	scope(func() {
		pairs := vectors(lanes)
		for _, i := range []int{0, 2} {
			trn1(pairs[i], x[i], x[i+1])
			trn2(pairs[i+1], x[i], x[i+1])
		}
		for i := range 2 {
			trn12d(x[i], pairs[i], pairs[i+2])
			trn22d(x[i+2], pairs[i], pairs[i+2])
		}
	})
}
