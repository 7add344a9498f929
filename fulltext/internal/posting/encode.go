// Package posting encodes and decodes the posting lists of an INVERTED index of
// version 2, and the occurrence lists that a build keeps before it has those.
//
// A posting list is blocks of 128 documents. A full block is its best score, its first
// document, a packed group of gaps and one of frequencies. A last, short block is the
// score, then the gaps and the frequencies as varints. Each block's positions are whole
// groups and then varints, as gaps that start afresh in each document.
package posting

import (
	"math"
)

// BlockSize is the documents in a full block, and the values in a packed group.
const BlockSize = 128

// The parameters of BM25.
const (
	k1 float32 = 1.2
	b  float32 = 0.75
)

// Block is a stretch of a posting list.
type Block struct {
	Docs, Frequencies []uint32
	// Gaps has, for each document in turn, its first position and the steps to the others.
	Gaps []uint32
}

// Values is a column of byte strings, as Arrow lays it out.
type Values struct {
	Data    []byte
	Offsets []int64
}

// Len returns the number of values.
func (v *Values) Len() int { return len(v.Offsets) - 1 }

// At returns one value.
func (v *Values) At(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]] }

// Add makes a value of the bytes after the last one, and of more.
func (v *Values) Add(more []byte) {
	v.Data = append(v.Data, more...)
	v.Offsets = append(v.Offsets, int64(len(v.Data)))
}

// Reset removes all values.
func (v *Values) Reset() { v.Data, v.Offsets = v.Data[:0], append(v.Offsets[:0], 0) }

// Rows holds posting lists as the columns of their file.
type Rows struct {
	// List i has the blocks, and the block offsets, from BlockBounds[i] up to the next bound.
	Blocks       Values
	BlockOffsets []uint32
	BlockBounds  []int32
	// Impacts has an entry for each block, and then one for each 32.
	Impacts      Values
	ImpactBounds []int32

	MaxScores []float32
	Lengths   []uint32
	Positions Values
}

// Size returns about how many bytes the rows take.
func (r *Rows) Size() int {
	return len(r.Blocks.Data) + len(r.Impacts.Data) + len(r.Positions.Data) + 24*(r.Blocks.Len()+len(r.Lengths))
}

// Reset removes all rows.
func (r *Rows) Reset() {
	r.Blocks.Reset()
	r.Impacts.Reset()
	r.Positions.Reset()
	r.BlockBounds, r.ImpactBounds = append(r.BlockBounds[:0], 0), append(r.ImpactBounds[:0], 0)
	r.BlockOffsets, r.MaxScores, r.Lengths = r.BlockOffsets[:0], r.MaxScores[:0], r.Lengths[:0]
}

// Encoder adds the posting lists of one partition to its Rows.
type Encoder struct {
	Rows
	withPositions bool
	// docLengths is the number of tokens in each document.
	docLengths []uint32
	meanLength float32

	// The rest is about the list under way.
	length, last uint32
	weights      []float32
	block, group frontier
	groups       Values
	pending      pending
}

// NewEncoder returns an encoder for a partition whose documents have the given lengths.
func NewEncoder(docLengths []uint32, withPositions bool) *Encoder {
	var total uint64
	for _, length := range docLengths {
		total += uint64(length)
	}
	e := &Encoder{withPositions: withPositions, docLengths: docLengths, meanLength: float32(total) / float32(len(docLengths))}
	e.Reset()
	e.groups.Reset()
	return e
}

// AddBlock extends the list under way. Only its last block may be short.
func (e *Encoder) AddBlock(block Block) {
	n := len(block.Docs)
	var gaps [BlockSize]uint32
	for i := 1; i < n; i++ {
		gaps[i] = block.Docs[i] - block.Docs[i-1]
	}
	data := le.AppendUint32(e.Blocks.Data, 0) // the score, which needs the list's length
	if n == BlockSize {
		data = appendGroup(appendGroup(le.AppendUint32(data, block.Docs[0]), &gaps), (*[BlockSize]uint32)(block.Frequencies))
	} else {
		gaps[0] = block.Docs[0]
		data = appendVarints(appendVarints(data, gaps[:n]), block.Frequencies)
	}
	e.Blocks.Data, e.length, e.last = data, e.length+uint32(n), block.Docs[n-1]
	e.Blocks.Add(nil)
	if e.withPositions {
		e.addPositions(block.Gaps)
	}
	e.addImpacts(block)
}

func (e *Encoder) addPositions(gaps []uint32) {
	data := e.Positions.Data
	e.BlockOffsets = append(e.BlockOffsets, uint32(int64(len(data))-e.Positions.Offsets[e.Positions.Len()]))
	for ; len(gaps) >= BlockSize; gaps = gaps[BlockSize:] {
		data = appendGroup(data, (*[BlockSize]uint32)(gaps))
	}
	e.Positions.Data = appendVarints(data, gaps)
}

func (e *Encoder) addImpacts(block Block) {
	e.block.set(block.Docs, block.Frequencies, e.docLengths)
	e.Impacts.Data = e.block.appendEntry(e.Impacts.Data, e.last)
	e.Impacts.Add(nil)
	var weight float32
	for _, best := range e.block {
		// The conversion keeps a machine from fusing two operations, as Lance does not.
		norm := float32(k1 * (1 - b + b*float32(best.length)/e.meanLength))
		weight = max(weight, float32(best.frequency)/(float32(best.frequency)+norm))
		e.group.add(best)
	}
	if e.weights = append(e.weights, weight); len(e.weights)%blocksPerGroup == 0 {
		e.endGroup()
	}
}

func (e *Encoder) endGroup() {
	if len(e.group) > 0 {
		e.groups.Data, e.group = e.group.appendEntry(e.groups.Data, e.last), e.group[:0]
		e.groups.Add(nil)
	}
}

// EndList makes a row of the list under way, which must not be empty, and returns its length.
func (e *Encoder) EndList() uint32 {
	e.flushPending()
	e.endGroup()
	for i := range e.groups.Len() {
		e.Impacts.Add(e.groups.At(i))
	}
	length, docs := e.length, float32(len(e.docLengths))
	idf := float32(math.Log(float64((docs-float32(length)+0.5)/(float32(length)+0.5) + 1)))
	var best float32
	for i, weight := range e.weights {
		score := weight * (idf * (k1 + 1))
		le.PutUint32(e.Blocks.At(e.Blocks.Len()-len(e.weights)+i), math.Float32bits(score))
		best = max(best, score)
	}
	e.MaxScores, e.Lengths = append(e.MaxScores, best), append(e.Lengths, length)
	e.BlockBounds, e.ImpactBounds = append(e.BlockBounds, int32(e.Blocks.Len())), append(e.ImpactBounds, int32(e.Impacts.Len()))
	e.Positions.Add(nil)
	e.length, e.weights = 0, e.weights[:0]
	e.groups.Reset()
	return length
}
