package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
)

func (r *reader) arrowOptions(share int64) []ipc.Option {
	return []ipc.Option{ipc.WithAllocator(&bounded{file: r, what: "a batch", limit: share}), ipc.WithBodySizeLimit(r.Size())}
}

func planArrow(f File, r *reader, share int64) (part, error) {
	p := part{rows: f.Size / guessedRowBytes, bytes: f.Size}
	if f.Format == formatArrowStream {
		batches, err := openArrowStream(r, r, share)
		if err == nil {
			p.schema, p.tasks = nested.MapSchema(batches.Schema(), plainJSON), []Task{{File: f}}
		}
		return p, err
	}
	opened, _, err := openArrowFile(r, share)
	if err != nil {
		return p, err
	}
	batches := int64(opened.NumRecords())
	step := max(batches*taskBytes/f.Size, 1)
	for from := int64(0); from < batches; from += step {
		p.tasks = append(p.tasks, Task{File: f, From: from, To: min(from+step, batches)})
	}
	p.schema = nested.MapSchema(opened.Schema(), plainJSON)
	return p, opened.Close()
}

func (t Task) readArrow(r *reader, share int64, use func(arrow.RecordBatch) error) error {
	if t.File.Format == formatArrowStream {
		stream := r.stream(share)
		batches, err := openArrowStream(r, stream, share)
		if err != nil {
			return err
		}
		for schema := nested.MapSchema(batches.Schema(), plainJSON); batches.Next(); {
			if err := use(retype(batches.RecordBatch(), schema)); err != nil {
				return err
			}
		}
		if batches.Err() == nil && stream.used() < r.Size() {
			return damaged("more bytes follow the end of the stream")
		}
		return batches.Err()
	}
	opened, checkBatch, err := openArrowFile(r, share)
	if err != nil {
		return err
	}
	schema := nested.MapSchema(opened.Schema(), plainJSON)
	for i := int(t.From); i < int(t.To); i++ {
		checkBatch(i)
		batch, err := opened.RecordBatch(i)
		if err == nil {
			err = use(retype(batch, schema))
		}
		if err != nil {
			return err
		}
	}
	return opened.Close()
}

// Arrow's reader allocates for the counts in a message before it looks at what they
// count, and running out of memory cannot be recovered from. So the rest of this
// file checks those counts first. It panics where one is wrong, as the reader does.

func openArrowStream(r *reader, stream io.Reader, share int64) (*ipc.Reader, error) {
	m := &checkedMessages{stream: stream, size: r.Size()}
	m.MessageReader = ipc.NewMessageReader(readerFunc(func(buf []byte) (int, error) { return m.next.Read(buf) }), r.arrowOptions(share)...)
	batches, err := ipc.NewReaderFromMessageReader(m, r.arrowOptions(share)...)
	if err == nil {
		m.views = countViews(batches.Schema())
	}
	return batches, err
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buf []byte) (int, error) { return read(buf) }

type checkedMessages struct {
	ipc.MessageReader
	stream, next io.Reader
	size         int64
	views        int
}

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

func openArrowFile(r *reader, share int64) (_ *ipc.FileReader, checkBatch func(int), _ error) {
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
		return nil, nil, io.ErrUnexpectedEOF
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
	opened, err := ipc.NewFileReader(r, r.arrowOptions(share)...)
	if err != nil {
		return nil, nil, err
	}
	views := countViews(opened.Schema())
	return opened, func(i int) { checkBlock(batches, i, views) }, nil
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

// maxMessage is the most that Arrow's reader takes for a message without its body.
const maxMessage = 64 << 20

// These are the numbers of fields in Arrow's FlatBuffers tables.
const (
	messageKind, messageHeader, messageBodyLength, messageMetadata = 1, 2, 3, 4
	footerSchema, footerDictionaries, footerBatches                = 1, 2, 3
	schemaFields, schemaMetadata                                   = 1, 2
	fieldChildren, fieldMetadata                                   = 5, 6
	dictionaryBatch                                                = 1
	batchVariadicCounts                                            = 4
)

func expect(sound bool) {
	if !sound {
		panic("a length in it is impossible")
	}
}

// checkMessage takes a message with its prefix, from a file of the given size whose
// batches have so many arrays of views.
func checkMessage(prefixed []byte, size int64, views int) {
	prefixed = bytes.TrimPrefix(prefixed, []byte("\xFF\xFF\xFF\xFF"))
	expect(int(binary.LittleEndian.Uint32(prefixed)) <= len(prefixed)-4)
	message := rootTable(prefixed[4:])
	message.vector(messageMetadata, 4)
	expect(message.GetInt64Slot(slot(messageBodyLength), 0) <= size)
	header := message.table(messageHeader)
	switch ipc.MessageType(message.GetByteSlot(slot(messageKind), 0)) {
	case ipc.MessageSchema:
		header.checkFields(schemaFields, schemaMetadata, 0)
		return
	case ipc.MessageDictionaryBatch:
		header, views = header.table(dictionaryBatch), 0
	}
	start, count := header.vector(batchVariadicCounts, 8)
	expect(count >= views)
	for i := range count {
		expect(flatbuffers.GetUint64(header.Bytes[start+8*i:]) <= uint64(len(prefixed)))
	}
}

type flatTable struct {
	flatbuffers.Table
	// left is how many more items the whole buffer has room for.
	left *int
}

func rootTable(buf []byte) flatTable {
	return flatTable{flatbuffers.Table{Bytes: buf, Pos: flatbuffers.GetUOffsetT(buf)}, new(len(buf))}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t flatTable) table(field int) flatTable {
	offset := t.Offset(slot(field))
	expect(offset != 0)
	t.Pos = t.Indirect(t.Pos + flatbuffers.UOffsetT(offset))
	return t
}

func (t flatTable) vector(field, itemBytes int) (start, count int) {
	if offset := flatbuffers.UOffsetT(t.Offset(slot(field))); offset != 0 {
		start, count = int(t.Vector(offset)), t.VectorLen(offset)
	}
	*t.left -= count
	expect(*t.left >= 0 && start+count*itemBytes <= len(t.Bytes))
	return start, count
}

// checkFields takes a schema or a field.
func (t flatTable) checkFields(children, metadata, depth int) {
	expect(depth < 1000)
	t.vector(metadata, 4)
	start, count := t.vector(children, 4)
	for i := range count {
		child := t
		child.Pos = t.Indirect(flatbuffers.UOffsetT(start + 4*i))
		child.checkFields(fieldChildren, fieldMetadata, depth+1)
	}
}
