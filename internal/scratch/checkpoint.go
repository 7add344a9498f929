package scratch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/store"
)

// checkpointFormat changes whenever one release could misread another's scratch
// files. A checkpoint of another format is ignored, and its work done again.
const checkpointFormat = 1

type checkpoint struct {
	Format      int             `json:"format"`
	Fingerprint string          `json:"fingerprint"`
	Files       []File          `json:"files"`
	Result      json.RawMessage `json:"result"`
	Sum         uint64          `json:"sum"`
}

// sum covers the list of files too, since one that is lost would go unchecked.
func (c checkpoint) sum() uint64 {
	return xxh3.Hash(append(fmt.Append(nil, c.Files), c.Result...))
}

// Fingerprint digests everything that shapes some work. The values must
// marshal to JSON.
func Fingerprint(values ...any) string {
	var text bytes.Buffer
	if err := json.NewEncoder(&text).Encode(values); err != nil {
		panic(err) // a mistake in the caller's types, whatever the input
	}
	hash := sha256.Sum256(store.WithoutSecretsIDs(text.Bytes()))
	return hex.EncodeToString(hash[:16])
}

// Once does a step's work, unless an earlier run finished work with the same
// fingerprint and its files are intact. It reports which.
func Once[T any](ctx context.Context, d Dir, fingerprint string, work func() (T, []File, error)) (result T, reused bool, err error) {
	if result, reused = Recall[T](ctx, d, fingerprint); reused {
		return result, true, nil
	}
	result, files, err := work()
	if err != nil {
		return result, false, err
	}
	return result, false, d.Remember(ctx, fingerprint, result, files)
}

// Recall returns what an earlier run remembered, if its files are intact.
func Recall[T any](ctx context.Context, d Dir, fingerprint string) (result T, ok bool) {
	if d.Resumed {
		result, ok, _ = Lookup[T](ctx, d, fingerprint) // the work is done again
	}
	return result, ok
}

// Lookup is Recall for work that must not be repeated: it fails if the store does not answer.
func Lookup[T any](ctx context.Context, d Dir, fingerprint string) (result T, ok bool, err error) {
	var old checkpoint
	if err = ReadJSON(ctx, d.Path.Join("done", fingerprint), &old); errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged) {
		return result, false, nil
	}
	ok = err == nil && d.holds(ctx, old, fingerprint) && json.Unmarshal(old.Result, &result) == nil
	return result, ok, err
}

// Remember stores a finished step's result for a later run.
func (d Dir) Remember(ctx context.Context, fingerprint string, result any, files []File) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	done := checkpoint{Format: checkpointFormat, Fingerprint: fingerprint, Files: files, Result: encoded}
	done.Sum = done.sum()
	data, err := json.Marshal(done)
	if err != nil {
		return err
	}
	return Put(ctx, d.Path.Join("done", fingerprint), data)
}

func (d Dir) holds(ctx context.Context, c checkpoint, fingerprint string) bool {
	if c.Format != checkpointFormat || c.Fingerprint != fingerprint || c.sum() != c.Sum {
		return false
	}
	for _, f := range c.Files {
		if !d.intact(ctx, f) {
			return false
		}
	}
	return true
}

func (d Dir) intact(ctx context.Context, f File) bool {
	hash, buf := xxh3.New(), make([]byte, min(max(f.Size, 0), 8<<20))
	return d.Source(f).CopyTo(ctx, hash, buf) == nil && hash.Sum64() == f.Sum
}
