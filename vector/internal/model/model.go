// Package model trains, stores and applies what an IVF index learns from a
// sample: the centroids of its partitions, and its quantizer.
//
// A model file is
//
//	"LBVM"   4 bytes
//	format   uint32, which is 1
//	body     an indexpb.Model
//	sum      uint64, the XXH3 of all before it
//
// with little-endian integers. Equal models have equal files.
package model

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

const (
	magic      = "LBVM"
	format     = 1
	headerSize = 8
	sumSize    = 8
)

// Model is everything that two segments must share to be merged.
type Model struct {
	Kind, Metric string
	// Centroids has a row for each partition.
	Centroids Matrix
	// Codebook is for PQ. As in Lance, it claims a row for each codeword, but its
	// values run [sub-vector][codeword][component].
	Codebook   Matrix
	SubVectors int
	// Low and High are the values that SQ's codes 0 and 255 stand for.
	Low, High float64
	// Rotation has the random signs of RaBitQ's rotation, and RabitBits is its bits for a component.
	Rotation  []byte
	RabitBits int
}

// Quantizer returns that of the model's kind, or nil if there is none such.
func (m *Model) Quantizer() Quantizer { return QuantizerOf(m.Kind) }

// Bits returns the size of the code of a sub-vector or, for RaBitQ, of a component.
// It is 0 in a model that has neither.
func (m *Model) Bits() int {
	switch m.Codebook.Rows {
	case 0:
		return m.RabitBits
	case 1 << 4:
		return 4
	}
	return 8
}

// Check refuses a model that makes no sense in itself.
func (m *Model) Check() error {
	if m.Quantizer() == nil || !slices.Contains(Metrics, m.Metric) {
		return fmt.Errorf("the kind %q with the metric %q is not supported", m.Kind, m.Metric)
	}
	if err := m.Centroids.check(); err != nil {
		return fmt.Errorf("bad centroids: %w", err)
	}
	if binary := m.Metric == Hamming; binary != (m.Centroids.Element == Bit) || binary && !m.Quantizer().Traits().Binary {
		return fmt.Errorf("the kind %q with the metric %q cannot have %s centroids", m.Kind, m.Metric, m.Centroids.Element.Type())
	}
	if width := m.High - m.Low; width < 0 || math.IsNaN(width) {
		return fmt.Errorf("bad bounds: %g to %g", m.Low, m.High)
	}
	if !m.Quantizer().Traits().HasCodebook && m.Codebook.Rows != 0 {
		return fmt.Errorf("bad codebook: the kind %q has none", m.Kind)
	}
	return m.Quantizer().check(m)
}

// Marshal returns the model's file.
func (m *Model) Marshal() ([]byte, error) {
	data := binary.LittleEndian.AppendUint32([]byte(magic), format)
	body := &indexpb.Model{
		Kind: m.Kind, Metric: m.Metric, Centroids: m.Centroids.Tensor(), Codebook: m.Codebook.Tensor(),
		SubVectors: uint32(m.SubVectors), Low: m.Low, High: m.High, Rotation: m.Rotation, RabitBits: uint32(m.RabitBits),
	}
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(slices.Grow(data, proto.Size(body)+sumSize), body)
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)), err
}

// ID is the same for equal models, whoever trained them.
func (m *Model) ID() string {
	digest := xxh3.New()
	fmt.Fprintln(digest, m.Kind, m.Metric, m.SubVectors, m.Low, m.High)
	for _, matrix := range []Matrix{m.Centroids, m.Codebook} {
		fmt.Fprintln(digest, matrix.Element, matrix.Rows, matrix.Cols, xxh3.Hash(matrix.Data))
	}
	if m.RabitBits > 0 {
		fmt.Fprintf(digest, "%d %x\n", m.RabitBits, m.Rotation)
	}
	return fmt.Sprintf("%016x", digest.Sum64())
}

// Unmarshal reads and checks a model's file.
func Unmarshal(data []byte) (*Model, error) {
	if len(data) < headerSize+sumSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errors.New("it is not a model that buildindex train stored")
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version != format {
		return nil, fmt.Errorf("it has format %d, and this release reads only format %d", version, format)
	}
	end, body := len(data)-sumSize, new(indexpb.Model)
	if xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) || proto.Unmarshal(data[headerSize:end], body) != nil {
		return nil, errors.New("it is damaged")
	}
	m := &Model{
		Kind: body.Kind, Metric: body.Metric, Centroids: MatrixOf(body.Centroids), Codebook: MatrixOf(body.Codebook),
		SubVectors: int(body.SubVectors), Low: body.Low, High: body.High, Rotation: body.Rotation, RabitBits: int(body.RabitBits),
	}
	return m, m.Check()
}
