package fulltext

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/lancebeam/lancebeam/fulltext/internal/analyzer"
	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

const (
	firstListSize = 16
	// What an inverter holds for each document and each token, with room to grow.
	bytesPerDoc  = 24
	bytesPerList = 32
	// A run ends by maxRunBytes, and its last document by maxArena, which keeps offsets within 32 bits.
	maxRunBytes = 1 << 30
	maxArena    = 3 << 29
)

func (kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (part indexkind.Part, _ error) {
	c, err := configOf(env.Spec)
	if err != nil {
		return part, err
	}
	v, err := takeInverter(c, env.Memory)
	if err != nil {
		return part, err
	}
	var runs []run
	spill := func() error {
		if len(v.docs.ids) == 0 {
			return nil
		}
		r, err := writeRun(ctx, env, v.docs, v.sortedLists)
		runs, part.Files, part.Entries = append(runs, r), append(part.Files, r.File), part.Entries+v.entries
		v.clear(env.Memory)
		return err
	}
	part.Rows, err = eachText(rows, func(id uint64, text []byte) error {
		if err := v.add(id, text); err != nil || v.size() < min(env.Memory*5/8, maxRunBytes) {
			return err
		}
		return spill()
	})
	if err == nil {
		err = spill()
	}
	if err == nil {
		inverters.Put(v)
	}
	part.Info = indexkind.Encode(runs)
	return part, err
}

// inverter gathers the occurrence list of each token.
type inverter struct {
	*analyzer.Vocabulary
	// settings tells which builds can use it.
	settings      string
	withPositions bool

	// lists is by a token's number. They lie in arena, and move to its end when they outgrow their room.
	lists []list
	arena []byte
	docs  documents
	// entries counts the pairs of a token and a document.
	entries int64

	// These are about the document under way.
	length, position uint32
	kept             []occurrence
	loaded           byte
}

type list struct {
	start, end, limit uint32
	// doc, which counts from 1, and position are those of the last occurrence.
	doc, position uint32
}

type occurrence struct{ number, position uint32 }

// inverters keeps vocabularies from one block to the next, which has mostly the same words.
var inverters sync.Pool

func takeInverter(c config, memory int64) (*inverter, error) {
	settings := string(indexkind.Encode([]any{c, c.unknown, memory}))
	if v, ok := inverters.Get().(*inverter); ok && v.settings == settings {
		return v, nil
	}
	a, err := c.analyzer()
	if err != nil {
		return nil, err
	}
	return &inverter{Vocabulary: analyzer.NewVocabulary(a, memory/8), settings: settings, withPositions: c.WithPosition}, nil
}

func (v *inverter) vocabularySize() int64 { return v.Size() + bytesPerList*int64(v.Len()) }

func (v *inverter) size() int64 {
	return v.vocabularySize() + int64(2*len(v.arena)+bytesPerDoc*len(v.docs.ids))
}

// clear starts another run, with the same vocabulary if that leaves room.
func (v *inverter) clear(memory int64) {
	if v.vocabularySize() > min(memory, maxRunBytes)/4 {
		v.Reset()
	}
	v.lists, v.arena, v.docs, v.entries = v.lists[:0], v.arena[:0], documents{v.docs.ids[:0], v.docs.lengths[:0]}, 0
}

// add makes a document of a text, unless it has no tokens.
func (v *inverter) add(id uint64, text []byte) error {
	v.length, v.position = 0, 0
	err := v.Analyze(text, v.addWords)
	if v.length > 0 {
		v.docs.add(id, v.length)
	}
	return err
}

func (v *inverter) addWords(numbers []uint32) error {
	if missing := v.Len() + 1 - len(v.lists); missing > 0 {
		v.lists = append(v.lists, make([]list, missing)...)
	}
	// A pass of its own drops stop words without a branch, which would be mispredicted.
	v.kept = slices.Grow(v.kept[:0], len(numbers))
	kept, n, position, step := v.kept[:len(numbers)], 0, v.position, v.Step()
	for _, number := range numbers {
		kept[n], position = occurrence{number, position}, position+step
		n += int(-number >> 31)
	}
	v.length, v.position = v.length+uint32(n), position

	// Loads that nothing waits for overlap, and bring the lists into the cache.
	var loaded byte
	for _, o := range kept[:n] {
		if end := int(v.lists[o.number].end); end < len(v.arena) {
			loaded += v.arena[end]
		}
	}
	v.loaded = loaded

	doc, entries := uint32(len(v.docs.ids)+1), uint32(0)
	for _, o := range kept[:n] {
		l := &v.lists[o.number]
		if l.limit-l.end < posting.MaxOccurrenceSize {
			if v.grow(l); len(v.arena) > maxArena {
				return analyzer.ErrTooLong
			}
		}
		gap := doc - l.doc
		isFirst := -gap >> 31
		positionGap := o.position - l.position&(isFirst-1)
		l.doc, l.position, entries = doc, o.position, entries+isFirst
		if gap|positionGap >= 1<<14 {
			v.putLong(l, gap, positionGap)
		} else if l.end = putShort(v.arena, l.end, gap); v.withPositions {
			l.end = putShort(v.arena, l.end, positionGap)
		}
	}
	v.entries += int64(entries)
	return nil
}

// putShort writes a varint of one or two bytes, without a branch between the two.
func putShort(arena []byte, at, value uint32) (end uint32) {
	second := (127 - value) >> 31
	arena[at+1], arena[at] = byte(value>>7), byte(value|second<<7)
	return at + 1 + second
}

func (v *inverter) putLong(l *list, gap, positionGap uint32) {
	if l.end += uint32(binary.PutUvarint(v.arena[l.end:], uint64(gap))); v.withPositions {
		l.end += uint32(binary.PutUvarint(v.arena[l.end:], uint64(positionGap)))
	}
}

func (v *inverter) grow(l *list) {
	start, size := len(v.arena), max(2*int(l.limit-l.start), firstListSize)
	if cap(v.arena) < start+size {
		larger := make([]byte, 0, start+max(start, size))
		bufpool.PreferHugePages(larger[:cap(larger)])
		v.arena = append(larger, v.arena...)
	}
	v.arena = v.arena[:start+size]
	used := copy(v.arena[start:], v.arena[l.start:l.end])
	l.start, l.end, l.limit = uint32(start), uint32(start+used), uint32(start+size)
}

func (v *inverter) sortedLists(yield func(token, list []byte) bool) {
	for number := range v.Sorted {
		if l := v.lists[number]; l.end > l.start && !yield(v.Token(number), v.arena[l.start:l.end]) {
			return
		}
	}
}
