// Package manifest reads and writes the files that describe a table's versions.
//
// A manifest file holds up to three messages, each behind its u32 length:
//
//	index list     optional; the manifest has its offset, which may be 0
//	transaction    optional; likewise
//	manifest
//	footer         u64 offset of the manifest, u16 0, u16 2, "LANC"
//
// Fields that are not known here survive a round trip.
package manifest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// MaxSize is the limit on a manifest, transaction or deletion file.
const MaxSize = 1 << 30

const (
	footerSize = 16
	magic      = "LANC"
)

// File is the content of a manifest file.
type File struct {
	Manifest *tablepb.Manifest
	Indexes  []*tablepb.IndexSegment
	// Transaction is nil if the file has none that can be decoded.
	Transaction *tablepb.Transaction
}

// Read loads one version of the table at root.
func Read(ctx context.Context, root store.Path, naming Naming, version uint64) (*File, error) {
	path := naming.Path(root, version)
	data, err := path.ReadAll(ctx, MaxSize)
	if err != nil {
		return nil, err
	}
	f, err := Decode(data)
	if err == nil && f.Manifest.Version != version {
		err = fmt.Errorf("it describes version %d", f.Manifest.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("manifest %s is damaged: %w", path, err)
	}
	return f, nil
}

// Decode parses a manifest file.
func Decode(data []byte) (*File, error) {
	if len(data) < footerSize || string(data[len(data)-len(magic):]) != magic {
		return nil, errors.New("it does not end in a Lance footer")
	}
	body, footer := data[:len(data)-footerSize], data[len(data)-footerSize:]
	m := &tablepb.Manifest{}
	if err := section(body, binary.LittleEndian.Uint64(footer), m); err != nil {
		return nil, err
	}
	var list tablepb.IndexList
	if m.IndexOffset != nil {
		if err := section(body, *m.IndexOffset, &list); err != nil {
			return nil, fmt.Errorf("index list: %w", err)
		}
	}
	f := &File{Manifest: m, Indexes: list.Segments}
	for _, offset := range []*uint64{m.OldTransactionOffset, m.TransactionOffset} {
		if txn := new(tablepb.Transaction); offset != nil && section(body, *offset, txn) == nil {
			f.Transaction = txn
		}
	}
	return f, nil
}

func section(body []byte, offset uint64, into proto.Message) error {
	if offset > uint64(len(body)) || uint64(len(body))-offset < 4 {
		return fmt.Errorf("offset %d is outside the file", offset)
	}
	size, rest := binary.LittleEndian.Uint32(body[offset:]), body[offset+4:]
	if uint64(size) > uint64(len(rest)) {
		return fmt.Errorf("%d bytes at offset %d reach past the end", size, offset)
	}
	return proto.Unmarshal(rest[:size], into)
}

// Encode lays f out as a file, and sets the offsets in f.Manifest to match.
func (f *File) Encode() ([]byte, error) {
	var data []byte
	var failures error
	add := func(message proto.Message) *uint64 {
		offset := uint64(len(data))
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
		failures = errors.Join(failures, err)
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(encoded))), encoded...)
		return &offset
	}
	m := f.Manifest
	m.IndexOffset, m.TransactionOffset, m.OldTransactionOffset = nil, nil, nil
	if len(f.Indexes) > 0 {
		m.IndexOffset = add(&tablepb.IndexList{Segments: f.Indexes})
	}
	if f.Transaction != nil {
		m.TransactionOffset = add(f.Transaction)
	}
	offset := *add(m)
	data = append(binary.LittleEndian.AppendUint64(data, offset), "\x00\x00\x02\x00"+magic...)
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the manifest would have %d bytes, and the limit is %d", len(data), MaxSize)
	}
	return data, failures
}

// LoadTransaction returns the transaction that made f, from f itself or from
// its own file. It is nil if neither copy is left.
func (f *File) LoadTransaction(ctx context.Context, root store.Path) (*tablepb.Transaction, error) {
	if f.Transaction != nil || f.Manifest.TransactionFile == "" {
		return f.Transaction, nil
	}
	path, err := root.Join(TransactionsDir).Inside(f.Manifest.TransactionFile)
	if err != nil {
		return nil, err
	}
	data, err := path.ReadAll(ctx, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	txn := &tablepb.Transaction{}
	if err := proto.Unmarshal(data, txn); err != nil {
		return nil, fmt.Errorf("transaction %s is damaged: %w", path, err)
	}
	return txn, nil
}
