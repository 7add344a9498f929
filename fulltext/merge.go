package fulltext

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/fulltext/internal/fst"
	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// piece is what a task made: a stretch of a partition's posting lists, or else its other files.
type piece struct {
	Partition  int              `json:"partition"`
	Postings   *indexkind.Piece `json:"postings,omitempty"`
	DocsFile   scratch.File     `json:"docs_file,omitzero"`
	TokensFile scratch.File     `json:"tokens_file,omitzero"`
	Tokens     int64            `json:"tokens,omitempty"`
}

func (kind) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, encoded json.RawMessage) (part indexkind.Part, _ error) {
	var t task
	if err := json.Unmarshal(encoded, &t); err != nil {
		return part, err
	}
	runs, err := allRuns(parts)
	if err != nil {
		return part, err
	}
	runs = runs[t.FirstRun:t.EndRun]
	p := piece{Partition: t.Partition}
	if t.Postings != nil {
		p.Postings = new(indexkind.Piece)
		*p.Postings, part.Entries, err = mergePostings(ctx, env, runs, *t.Postings)
		part.Files = []scratch.File{p.Postings.File}
	} else if p.DocsFile, err = mergeDocs(ctx, env, runs); err == nil {
		p.TokensFile, p.Tokens, err = mergeTokens(ctx, env, runs)
		part.Files = []scratch.File{p.DocsFile, p.TokensFile}
	}
	part.Info = indexkind.Encode(p)
	return part, err
}

func mergePostings(ctx context.Context, env indexkind.Env, runs []run, tokens tokenRange) (_ indexkind.Piece, entries int64, _ error) {
	c, err := configOf(env.Spec)
	lengths := make([]uint32, 0, sumRuns(runs).docs)
	for i := 0; i < len(runs) && err == nil; i++ {
		lengths, err = runs[i].appendLengths(ctx, env, lengths)
	}
	if err != nil {
		return indexkind.Piece{}, 0, err
	}
	encoder := posting.NewEncoder(lengths, c.WithPosition)
	written, err := env.WritePiece(ctx, arrow.NewSchema(postingsFields(true, c.WithPosition), nil), func(out indexkind.FileWriter) error {
		flush := func() error {
			defer encoder.Reset()
			return out.WriteColumns(columnsOf(&encoder.Rows, c.WithPosition)...)
		}
		var list []byte
		err := mergeRuns(ctx, env, runs, tokens, func(from *cursor) (err error) {
			if list, err = from.list(list); err != nil {
				return err
			}
			return encoder.AddOccurrences(list, from.base)
		}, func([]byte) error {
			if entries += int64(encoder.EndList()); encoder.Size() < batchBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	})
	return written, entries, err
}

func mergeDocs(ctx context.Context, env indexkind.Env, runs []run) (scratch.File, error) {
	return env.WriteScratch(ctx, arrow.NewSchema(docsFields, nil), func(out indexkind.FileWriter) (err error) {
		var total uint64
		var lengths []uint32
		ids := make([]uint64, min(sumRuns(runs).docs, batchBytes/8))
		for _, r := range runs {
			if lengths, err = r.appendLengths(ctx, env, lengths[:0]); err != nil {
				return err
			}
			for _, length := range lengths {
				total += uint64(length)
			}
			for at := 0; at < len(lengths); at += len(ids) {
				n := min(len(ids), len(lengths)-at)
				if err := env.Work.Locate(r.File).ReadAt(ctx, arrow.GetBytes(ids[:n]), 8*int64(at)); err != nil {
					return err
				}
				if err := out.WriteColumns(numbers(ids[:n]...), numbers(lengths[at:at+n]...)); err != nil {
					return err
				}
			}
		}
		out.SetMetadata(totalTokensKey, strconv.FormatUint(total, 10))
		return nil
	})
}

func mergeTokens(ctx context.Context, env indexkind.Env, runs []run) (_ scratch.File, count int64, _ error) {
	dictionary := fst.NewBuilder(int(sumRuns(runs).fstSize))
	var size uint64
	err := mergeRuns(ctx, env, runs, tokenRange{}, func(*cursor) error { return nil }, func(token []byte) error {
		count, size = count+1, size+uint64(len(token))
		return dictionary.Add(token)
	})
	if err != nil {
		return scratch.File{}, 0, err
	}
	file, err := env.WriteScratch(ctx, arrow.NewSchema(tokensFields, nil), func(out indexkind.FileWriter) error {
		data := dictionary.Finish()
		out.AllowLongConstants() // or with its index cache off, every query would read the dictionary
		return out.WriteColumns(blobArray(posting.Values{Data: data, Offsets: []int64{0, int64(len(data))}}), numbers(uint32(count)), numbers(size))
	})
	return file, count, err
}
