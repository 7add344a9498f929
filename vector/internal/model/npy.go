package model

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A .npy file is npyMagic, a version of two bytes, the header's length (two bytes
// in version 1, then four), the header as a Python dictionary, and the values.
const npyMagic = "\x93NUMPY"

var (
	npyType   = regexp.MustCompile(`'descr':\s*'([^']*)'`)
	npyShape  = regexp.MustCompile(`'shape':\s*\(([\d, ]*)\)`)
	npyCOrder = regexp.MustCompile(`'fortran_order':\s*False`)
)

// SetCentroids reads an array of the shape (partitions, dim).
func (m *Model) SetCentroids(npy []byte, column Space) error {
	values, shape, err := readNPY(npy)
	if err != nil {
		return err
	}
	if len(shape) != 2 || shape[1] != column.Length() {
		return fmt.Errorf("its shape is %v, and should be [partitions %d]", shape, column.Length())
	}
	m.Centroids, err = column.convert(values, shape[0])
	return err
}

// SetCodebook reads an array of the shape (sub-vectors, codewords, dim / sub-vectors).
func (m *Model) SetCodebook(npy []byte, column Space) error {
	values, shape, err := readNPY(npy)
	if err != nil {
		return err
	}
	if len(shape) != 3 || shape[0]*shape[2] != column.Dim || shape[1] != 1<<8 && shape[1] != 1<<4 {
		return fmt.Errorf("its shape is %v, and should be [M 256 %d/M], or [M 16 %[2]d/M] for 4 bits, with M sub-vectors", shape, column.Dim)
	}
	m.SubVectors = shape[0]
	m.Codebook, err = column.convert(values, shape[1])
	return err
}

// convert makes rows of the column's type from values of any.
func (s Space) convert(values Matrix, rows int) (Matrix, error) {
	if (values.Element == Bit) != (s.Element == Bit) {
		return Matrix{}, fmt.Errorf("its values are of type %s, and the column's of type %s", values.Element.Type(), s.Element.Type())
	}
	values.Rows, values.Cols = rows, s.Dim
	if err := values.check(); err != nil {
		return Matrix{}, err
	}
	out := newMatrix(s.Element, rows, s.Dim)
	for i := range rows * s.Dim {
		s.Element.set(out.Data, i, values.Element.at(values.Data, i))
	}
	return out, nil
}

func readNPY(data []byte) (m Matrix, shape []int, err error) {
	errNotNPY := errors.New("it is not a .npy file")
	if len(data) < 12 || !bytes.HasPrefix(data, []byte(npyMagic)) {
		return m, nil, errNotNPY
	}
	start, length := 12, int(binary.LittleEndian.Uint32(data[8:]))
	if data[len(npyMagic)] == 1 {
		start, length = 10, length&0xffff
	}
	if length > len(data)-start {
		return m, nil, errNotNPY
	}
	header := data[start : start+length]
	element, sizes := npyType.FindSubmatch(header), npyShape.FindSubmatch(header)
	if element == nil || sizes == nil {
		return m, nil, errNotNPY
	}
	m = Matrix{Element: map[string]Element{"<f2": Float16, "<f4": Float32, "<f8": Float64, "|u1": Bit}[string(element[1])], Data: data[start+length:]}
	if m.Element == 0 {
		return m, nil, fmt.Errorf("its values are of type %q, not little-endian float16, float32, float64 or uint8", element[1])
	}
	if !npyCOrder.Match(header) {
		return m, nil, errors.New("it is in Fortran order: save numpy.ascontiguousarray of the array")
	}
	for _, field := range strings.Fields(strings.ReplaceAll(string(sizes[1]), ",", " ")) {
		size, err := strconv.ParseInt(field, 10, 32)
		if err != nil {
			return m, nil, fmt.Errorf("its shape (%s) is too large", sizes[1])
		}
		shape = append(shape, int(size))
	}
	return m, shape, nil
}
