// Package model trains, stores and applies what an IVF index learns from a
// sample: the centroids of its partitions, and its quantiser.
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
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

// The kinds of index, by their names on the command line.
const (
	PQ   = "ivf_pq"
	SQ   = "ivf_sq"
	Flat = "ivf_flat"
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
}

// Bits returns the size of the code of one sub-vector or component, if any.
func (m *Model) Bits() int {
	switch {
	case m.Kind == Flat:
		return 0
	case m.Codebook.Rows == 1<<4:
		return 4
	}
	return 8
}

// Check refuses a model that makes no sense in itself.
func (m *Model) Check() error {
	if !slices.Contains([]string{PQ, SQ, Flat}, m.Kind) || !slices.Contains(Metrics, m.Metric) {
		return fmt.Errorf("the kind %q with the metric %q is not supported", m.Kind, m.Metric)
	}
	if err := m.Centroids.check(); err != nil {
		return fmt.Errorf("bad centroids: %w", err)
	}
	if width := m.High - m.Low; width < 0 || math.IsNaN(width) {
		return fmt.Errorf("bad bounds: %g to %g", m.Low, m.High)
	}
	if m.Kind != PQ && m.Codebook.Rows != 0 {
		return fmt.Errorf("bad codebook: the kind %q has none", m.Kind)
	} else if m.Kind != PQ {
		return nil
	}
	if err := m.Codebook.check(); err != nil {
		return fmt.Errorf("bad codebook: %w", err)
	}
	if m.Codebook.Rows != 1<<m.Bits() || m.Codebook.Cols != m.Centroids.Cols {
		return fmt.Errorf("bad codebook: it has %d codewords of %d dimensions", m.Codebook.Rows, m.Codebook.Cols)
	}
	return CheckSubVectors(m.Centroids.Cols, m.SubVectors, m.Bits())
}

// CheckSubVectors refuses a number of sub-vectors that PQ cannot use.
func CheckSubVectors(dim, subVectors, bits int) error {
	var usable []string
	for n := 8 / bits; n <= dim; n += 8 / bits {
		if dim%n != 0 {
			continue
		}
		if usable = append(usable, strconv.Itoa(n)); n == subVectors {
			return nil
		}
	}
	rule := fmt.Sprintf("the number of sub-vectors must divide the dimension, %d", dim)
	if bits == 4 {
		rule += ", and be even for 4-bit codes"
	}
	if usable == nil {
		return fmt.Errorf("%s: no number does, so use 8 bits", rule)
	}
	return fmt.Errorf("%s: use one of %s, not %d", rule, strings.Join(usable, ", "), subVectors)
}

// Marshal returns the model's file.
func (m *Model) Marshal() ([]byte, error) {
	data := binary.LittleEndian.AppendUint32([]byte(magic), format)
	body := &indexpb.Model{
		Kind: m.Kind, Metric: m.Metric, Centroids: m.Centroids.Tensor(), Codebook: m.Codebook.Tensor(),
		SubVectors: uint32(m.SubVectors), Low: m.Low, High: m.High,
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
		SubVectors: int(body.SubVectors), Low: body.Low, High: body.High,
	}
	return m, m.Check()
}
