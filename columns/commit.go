package columns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/lanceio"
)

// mergedFormat rises whenever older code could misread a newer [Merged].
const mergedFormat = 1

// Merged is a fragment's new data file, which is not committed. It is a plain
// value, which goes to JSON and back.
type Merged struct {
	// Format is the version of this description.
	Format int `json:"format"`
	// Version is the table version that the rows were matched in.
	Version  uint64 `json:"version"`
	Fragment uint32 `json:"fragment"`
	// File is a name in the table's data folder, and Bytes its size.
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	// RowsMatched counts the fragment's rows that got values.
	RowsMatched int64 `json:"rows_matched"`
	// Details is opaque.
	Details []byte `json:"details"`
}

// details is the rest of what a commit needs, as JSON.
type details struct {
	Change   change  `json:"change"`
	Rows     int64   `json:"rows"`
	FieldIDs []int32 `json:"field_ids"`
	Changed  []byte  `json:"changed,omitempty"`
}

// change is what all fragments of one merge have in common.
type change struct {
	Update     bool    `json:"update"`
	MaxFieldID int32   `json:"max_field_id"`
	Basis      []int32 `json:"basis"`
	// Fields has each field of the new file as Lance's message.
	Fields [][]byte `json:"fields"`
}

func newMerged(version uint64, plan colwriter.Plan, file lance.ColumnFile, matched int64) (Merged, error) {
	c := change{Update: plan.Update, MaxFieldID: plan.MaxFieldID, Basis: plan.Basis}
	for _, field := range plan.Fields {
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(field)
		if err != nil {
			return Merged{}, err
		}
		c.Fields = append(c.Fields, encoded)
	}
	encoded, err := json.Marshal(details{Change: c, Rows: file.Rows, FieldIDs: file.FieldIDs, Changed: file.Changed})
	return Merged{
		Format: mergedFormat, Version: version, Fragment: file.Fragment, File: file.Name, Bytes: file.Size, RowsMatched: matched, Details: encoded,
	}, err
}

func (m Merged) details() (d details, _ error) {
	if m.Format != mergedFormat {
		return d, fmt.Errorf("the merged fragment has format %d, and this release reads format %d", m.Format, mergedFormat)
	}
	if err := json.Unmarshal(m.Details, &d); err != nil {
		return d, fmt.Errorf("merged fragment %d is damaged: %w", m.Fragment, err)
	}
	return d, nil
}

func (c change) target() (*colwriter.Target, error) {
	plan := colwriter.Plan{Update: c.Update, MaxFieldID: c.MaxFieldID, Basis: c.Basis}
	for _, encoded := range c.Fields {
		field := new(filepb.Field)
		if err := proto.Unmarshal(encoded, field); err != nil {
			return nil, fmt.Errorf("a merged fragment is damaged: %w", err)
		}
		plan.Fields = append(plan.Fields, field)
	}
	stored, err := schema.FromProto(plan.Fields, nil)
	if err != nil {
		return nil, fmt.Errorf("a merged fragment is damaged: %w", err)
	}
	return plan.Writing(stored), nil
}

// Schema returns the columns of the file.
func (m Merged) Schema() (*arrow.Schema, error) {
	d, err := m.details()
	if err != nil {
		return nil, err
	}
	target, err := d.Change.target()
	if err != nil {
		return nil, err
	}
	return target.Columns, nil
}

// Commit puts the files of one merge on the table's newest version, in one
// transaction, and returns the version that it made. table is the version that
// the fragments were merged in. Repeating a commit changes nothing.
//
// New columns are null in the other fragments, or in file version 2.0 a struct of
// nulls, for which Commit writes the files. An update takes its fragments out
// of the columns' indexes. If a compaction or an update has meanwhile moved rows
// of these fragments or rewritten their keys, the error is [lanceio.ErrConflict].
func Commit(ctx context.Context, table *lanceio.Table, fragments []Merged) (*lanceio.Table, error) {
	if err := (*lance.Table)(table).CheckOpen(); err != nil {
		return nil, err
	}
	if len(fragments) == 0 {
		return nil, errors.New("a commit needs at least one merged fragment")
	}
	var common change
	var files []lance.ColumnFile
	for i, m := range fragments {
		d, err := m.details()
		switch {
		case err != nil:
			return nil, err
		case m.Version != table.Version():
			return nil, fmt.Errorf("fragment %d was merged in version %d, so commit it from that and not from %d", m.Fragment, m.Version, table.Version())
		case i > 0 && !reflect.DeepEqual(d.Change, common):
			return nil, fmt.Errorf("fragments %d and %d were merged with different columns or options", fragments[0].Fragment, m.Fragment)
		}
		common = d.Change
		files = append(files, lance.ColumnFile{Fragment: m.Fragment, Name: m.File, Size: m.Bytes, Rows: d.Rows, FieldIDs: d.FieldIDs, Changed: d.Changed})
	}
	target, err := common.target()
	if err != nil {
		return nil, err
	}
	target.Version = lancefile.Version(table.FileVersion())
	committed, _, err := target.Commit(ctx, (*lance.Table)(table), transactionID(files), files, false)
	return (*lanceio.Table)(committed), err
}

// transactionID is the same for the same files, so that a repeat is recognised.
func transactionID(files []lance.ColumnFile) string {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(strings.Join(names, "/"))).String()
}
