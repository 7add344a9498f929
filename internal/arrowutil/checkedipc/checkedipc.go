// Package checkedipc opens Arrow IPC files and streams that may be damaged.
//
// Arrow's reader allocates for the counts in a message before it looks at what they
// count, and running out of memory cannot be recovered from. So this package checks
// those counts first. It panics where one is wrong, as the reader does. The caller
// recovers, and passes an allocator that bounds the values.
package checkedipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
)

// OpenStream starts reading a stream of the given size.
func OpenStream(stream io.Reader, size int64, mem memory.Allocator) (*ipc.Reader, error) {
	m := &checkedMessages{stream: stream, size: size}
	options := []ipc.Option{ipc.WithAllocator(mem), ipc.WithBodySizeLimit(size)}
	m.MessageReader = ipc.NewMessageReader(m, options...)
	batches, err := ipc.NewReaderFromMessageReader(m, options...)
	if err == nil {
		m.views = countViews(batches.Schema())
	}
	return batches, err
}

type checkedMessages struct {
	ipc.MessageReader
	stream, next io.Reader
	size         int64
	views        int
}

// Read gives Arrow's reader the bytes that have been checked, and then those after them.
func (m *checkedMessages) Read(buf []byte) (int, error) { return m.next.Read(buf) }

func (m *checkedMessages) Message() (*ipc.Message, error) {
	var head bytes.Buffer
	_, err := io.CopyN(&head, m.stream, 8)
	if err == nil {
		length := binary.LittleEndian.Uint32(head.Bytes()[4:])
		expect(int64(length) <= min(m.size, maxMessage))
		if _, err = io.CopyN(&head, m.stream, int64(length)); length > 0 {
			checkMessage(head.Bytes(), m.size, m.views)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	m.next = io.MultiReader(&head, m.stream)
	return m.MessageReader.Message()
}

// File is an open file.
type File struct {
	Schema  *arrow.Schema
	Batches int

	opened     *ipc.FileReader
	checkBatch func(i int)
}

// Batch reads a batch, which is valid until the next is read.
func (f *File) Batch(i int) (arrow.RecordBatch, error) {
	f.checkBatch(i)
	return f.opened.RecordBatch(i)
}

// OpenFile reads a file's footer and dictionaries.
func OpenFile(r *io.SectionReader, mem memory.Allocator) (*File, error) {
	read := func(offset, length int64) []byte {
		expect(length <= min(r.Size(), maxMessage))
		buf := make([]byte, length)
		if _, err := r.ReadAt(buf, offset); err != nil {
			panic(err)
		}
		return buf
	}
	const tailBytes, blockBytes = 10, 24
	tail := read(r.Size()-tailBytes, tailBytes)
	if !bytes.HasSuffix(tail, ipc.Magic) {
		return nil, io.ErrUnexpectedEOF
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	footer := rootTable(read(r.Size()-tailBytes-length, length))
	footer.table(footerSchema).checkFields(schemaFields, schemaMetadata, 0)
	checkBlock := func(start, i, views int) {
		block := footer.Bytes[start+i*blockBytes:]
		checkMessage(read(flatbuffers.GetInt64(block), int64(flatbuffers.GetInt32(block[8:]))), r.Size(), views)
	}
	dictionaries, count := footer.vector(footerDictionaries, blockBytes)
	for i := range count {
		checkBlock(dictionaries, i, 0)
	}
	batches, _ := footer.vector(footerBatches, blockBytes)
	opened, err := ipc.NewFileReader(r, ipc.WithAllocator(mem), ipc.WithBodySizeLimit(r.Size()))
	if err != nil {
		return nil, err
	}
	views := countViews(opened.Schema())
	return &File{opened.Schema(), opened.NumRecords(), opened, func(i int) { checkBlock(batches, i, views) }}, nil
}

func countViews(schema *arrow.Schema) (n int) {
	nested.MapSchema(schema, func(f arrow.Field) arrow.Field {
		if _, ok := f.Type.(arrow.BinaryViewDataType); ok {
			n++
		}
		return f
	})
	return n
}
