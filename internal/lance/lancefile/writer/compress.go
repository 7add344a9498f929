package writer

import (
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fsst"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

const (
	// A value of this size is worth a ZSTD frame of its own.
	hugeValue = 32 << 10
	// leastText is the smallest page that pays for an FSST table.
	leastText = 16 << 10
	// A page stays as it is unless compression shrinks it to this share.
	worthwhile = 0.9
)

// zstdEncoders has one for each level, which is made when it is first needed.
var zstdEncoders = func() (all [zstd.SpeedBestCompression + 1]func() *zstd.Encoder) {
	for level := range all {
		all[level] = sync.OnceValue(func() *zstd.Encoder {
			// Only options can make this fail.
			encoder, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20),
				zstd.WithEncoderLevel(zstd.EncoderLevel(level)))
			return encoder
		})
	}
	return all
}()

// compress shrinks variable values one by one, where that pays.
func (e *encoder) compress(v *values, longest int) (*values, *enc21pb.Codec) {
	plain, out := v.variableCodec(), &e.compressed
	out.clear(v.shape)
	out.n = v.n
	size := len(v.bytes(0, v.n))
	// One huge value among many short ones is not enough.
	if longest >= hugeValue && size/v.n >= 4*wideValue && compressEach(out, v) {
		return out, compressedCodec(enc21pb.Compression_ZSTD, plain)
	}
	if !v.text || size < leastText {
		return v, plain
	}
	if e.text.adapt(v.sample()); e.text.ratio > worthwhile {
		return v, plain
	}
	out.data, out.offsets = e.text.encoder.Encode(reserve(out.data[:0], size), reserve(out.offsets[:1], v.n), v.data, v.offsets)
	return out, &enc21pb.Codec{Kind: &enc21pb.Codec_Fsst{Fsst: &enc21pb.Fsst{Table: e.text.encoder.Table(), Values: plain}}}
}

func compressedCodec(scheme enc21pb.Compression_Scheme, inner *enc21pb.Codec) *enc21pb.Codec {
	return &enc21pb.Codec{Kind: &enc21pb.Codec_Compressed{
		Compressed: &enc21pb.Compressed{Compression: &enc21pb.Compression{Scheme: scheme}, Values: inner},
	}}
}

// compressEach stores each value as its u64 size and a ZSTD frame. It gives up
// as soon as a fair part of the page has failed to shrink.
func compressEach(out, v *values) bool {
	trial := len(v.bytes(0, v.n)) / 8
	for i := range v.n {
		value := v.at(i)
		out.data = zstdEncoders[zstd.SpeedDefault]().EncodeAll(value, le.AppendUint64(reserve(out.data, len(value)), uint64(len(value))))
		out.offsets = append(out.offsets, uint32(len(out.data)))
		if done := len(v.bytes(0, i+1)); done > trial && float64(len(out.data)) > worthwhile*float64(done) {
			return false
		}
	}
	return true
}

// sample picks values from all over v, weighted by their length.
func (v *values) sample() (sample [][]byte) {
	const longest = 512
	size := len(v.bytes(0, v.n))
	stride := max(1, size/(fsst.SampleSize/min(longest, size/v.n+1)))
	for next, taken := int(v.offsets[0]), 0; next < int(v.offsets[v.n]) && taken < 2*fsst.SampleSize; {
		i := sort.Search(v.n, func(i int) bool { return int(v.offsets[i+1]) > next })
		value := v.at(i)
		if len(value) > longest {
			value = v.data[next:min(next+longest, int(v.offsets[i+1]))]
			next += max(stride, longest)
		} else {
			next = max(next+stride, int(v.offsets[i+1]))
		}
		sample, taken = append(sample, value), taken+len(value)
	}
	return sample
}

// textModel is a column's FSST table, which lasts for as long as it suits the pages.
type textModel struct {
	encoder *fsst.Encoder
	// trained is the share that the table left of the sample it was trained on,
	// and ratio the same for the latest sample.
	trained, ratio float64
}

func (m *textModel) adapt(sample [][]byte) {
	size := 0
	for _, value := range sample {
		size += len(value)
	}
	measure := func() float64 { return float64(m.encoder.Size(sample)) / float64(size) }
	if m.encoder != nil {
		// A page that shrinks much better than before has changed too.
		if m.ratio = measure(); m.ratio < 1.05*m.trained && m.ratio > 0.9*m.trained {
			return
		}
	}
	m.encoder = fsst.Train(sample)
	m.trained = measure()
	m.ratio = m.trained
}
