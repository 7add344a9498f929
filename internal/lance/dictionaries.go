package lance

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
)

// SmallKeyColumns returns the columns that hold a dictionary with keys of at most 16 bits.
func (t *Table) SmallKeyColumns() (paths []string) {
	for _, top := range t.schema.Fields {
		for f := range top.All() {
			if hasSmallKeys(f.Type) {
				column, _ := t.ColumnByID(top.ID)
				paths = append(paths, column.Path)
				break
			}
		}
	}
	return paths
}

func hasSmallKeys(t arrow.DataType) (few bool) {
	if d, ok := t.(*arrow.DictionaryType); ok {
		_, few = writer.KeyCapacity(d.IndexType)
	}
	return few
}

// Dictionary is the values of one field with small keys.
type Dictionary struct {
	// Values are hashes. Capacity is how many its keys can number, beside a null.
	Values   map[uint64]bool
	Capacity int
}

// Dictionaries returns a fragment's dictionaries with small keys, in the order of their fields.
func (t *Table) Dictionaries(ctx context.Context, fragment uint32) (found []Dictionary, _ error) {
	batches, err := t.Scan(ctx, ScanOptions{Columns: t.SmallKeyColumns(), Rows: []FragmentRows{{Fragment: fragment}}, Parallelism: 1})
	if err != nil {
		return nil, err
	}
	defer batches.Release()
	var next int
	var visit func(arrow.ArrayData)
	visit = func(data arrow.ArrayData) {
		for _, child := range data.Children() {
			visit(child)
		}
		if !hasSmallKeys(data.DataType()) {
			return
		}
		if next == len(found) {
			capacity, _ := writer.KeyCapacity(data.DataType().(*arrow.DictionaryType).IndexType)
			found = append(found, Dictionary{map[uint64]bool{}, capacity - 1})
		}
		values := array.MakeFromData(data.Dictionary())
		defer values.Release()
		for i := range values.Len() {
			if values.IsValid(i) {
				found[next].Values[xxh3.HashString(values.ValueStr(i))] = true
			}
		}
		next++
	}
	for batches.Next() {
		next = 0
		for _, column := range batches.RecordBatch().Columns() {
			visit(column.Data())
		}
	}
	return found, batches.Err()
}
