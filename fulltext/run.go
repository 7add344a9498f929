package fulltext

import (
	"bufio"
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

const (
	samplesPerRun = 32
	// maxSampleBytes keeps long tokens out of descriptors. Any start of one can divide the tokens.
	maxSampleBytes = 64
)

// run is a scratch file of four sections:
//
//	the documents' row ids, of 8 bytes each
//	their lengths, as varints
//	an occurrence list for each token, in the order of the tokens
//	a dictionary: for each token the varint sizes of it and its list, and then the token
type run struct {
	File scratch.File `json:"file"`
	// Docs is 0 if the run has further tokens of the documents in the run before.
	Docs       int64 `json:"docs"`
	Lists      int64 `json:"lists"`
	Dictionary int64 `json:"dictionary"`
	// Longest is the size of the longest list, and FSTSize about that of the tokens in a partition.
	Longest int64 `json:"longest"`
	FSTSize int64 `json:"fst_size"`
	// Samples are evenly spaced in the work of merging. The first is the first token.
	Samples []sample `json:"samples"`
}

// sample tells where a token's list and its place in the dictionary are, within those sections.
type sample struct {
	Token      []byte `json:"token"`
	List       int64  `json:"list"`
	Dictionary int64  `json:"dictionary"`
}

// work returns about how long the tokens before a sample take to merge.
func (s sample) work() int64 { return s.List + 4*s.Dictionary }

// end returns a sample after the last token.
func (r run) end() sample {
	return sample{List: r.Dictionary - r.Lists, Dictionary: r.File.Size - r.Dictionary}
}

// documents has the row id and the number of tokens of each.
type documents struct {
	ids     []uint64
	lengths []uint32
}

func (d *documents) add(id uint64, length uint32) {
	d.ids, d.lengths = append(d.ids, id), append(d.lengths, length)
}

// writeRun goes through lists, which has tokens in order with their occurrences, twice.
func writeRun(ctx context.Context, env indexkind.Env, docs documents, lists iter.Seq2[[]byte, []byte]) (r run, _ error) {
	file, err := env.Work.Create(ctx, "run")
	if err != nil {
		return r, err
	}
	defer file.Abort()
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(file, 256<<10)
	var lengths []byte
	for _, length := range docs.lengths {
		lengths = binary.AppendUvarint(lengths, uint64(length))
	}
	_, _ = out.Write(arrow.GetBytes(docs.ids))
	_, _ = out.Write(lengths)
	r.Docs, r.Lists = int64(len(docs.ids)), int64(8*len(docs.ids)+len(lengths))

	var total, at sample
	var previous []byte
	for token, list := range lists {
		_, _ = out.Write(list)
		total.List, total.Dictionary = total.List+int64(len(list)), total.Dictionary+int64(len(token))+2
		r.Longest, r.FSTSize, previous = max(r.Longest, int64(len(list))), r.FSTSize+fstSize(previous, token), token
	}
	r.Dictionary = r.Lists + total.List
	for token, list := range lists {
		if at.work()*samplesPerRun >= total.work()*int64(len(r.Samples)) {
			r.Samples = append(r.Samples, sample{slices.Clone(token[:min(len(token), maxSampleBytes)]), at.List, at.Dictionary})
		}
		entry := binary.AppendUvarint(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(token))), uint64(len(list)))
		entry = append(entry, token...)
		_, _ = out.Write(entry)
		at.List, at.Dictionary = at.List+int64(len(list)), at.Dictionary+int64(len(entry))
	}
	if err := out.Flush(); err != nil {
		return r, err
	}
	r.File, err = file.Commit()
	return r, err
}

// fstSize estimates what a token adds to a dictionary that has the one before it.
func fstSize(previous, token []byte) int64 {
	shared := 0
	for shared < min(len(previous), len(token)) && previous[shared] == token[shared] {
		shared++
	}
	size := int64(len(token) - shared)
	if size > 0 && token[len(token)-1] >= utf8.RuneSelf {
		size *= 2
	}
	return size + 6
}
