package checkedipc

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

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

// CheckSchema checks a schema that is stored as a message, as in a Parquet file.
func CheckSchema(message []byte) { checkMessage(message, int64(len(message)), 0) }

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
