// Package wire reads and writes single protobuf fields. Both ends of a session use it for the
// few messages that come by the hundred thousand, where building each would cost more than acting on it.
package wire

import "google.golang.org/protobuf/encoding/protowire"

// BatchBytes is where a batch is cut. For a message above 32 KiB, gRPC clears a buffer of 1 MiB.
const BatchBytes = 30 << 10

// Field is one field of an encoded message.
type Field struct {
	Number protowire.Number
	Type   protowire.Type
	// Text is the value of a string, bytes or message, and Integer that of a varint.
	Text    []byte
	Integer uint64
}

// Holds reports whether f is the string, bytes or message of that number.
func (f *Field) Holds(number protowire.Number) bool {
	return f.Number == number && f.Type == protowire.BytesType
}

// Cut reads the first field of an encoded message into f, and returns the rest. It fails if there is no whole field.
func (f *Field) Cut(message []byte) (rest []byte, ok bool) {
	var tagSize, size int
	if f.Number, f.Type, tagSize = protowire.ConsumeTag(message); tagSize < 0 {
		return nil, false
	}
	switch f.Text, f.Integer, rest = nil, 0, message[tagSize:]; f.Type {
	case protowire.BytesType:
		f.Text, size = protowire.ConsumeBytes(rest)
	case protowire.VarintType:
		f.Integer, size = protowire.ConsumeVarint(rest)
	default:
		size = protowire.ConsumeFieldValue(f.Number, f.Type, rest)
	}
	if size < 0 {
		return nil, false
	}
	return rest[size:], true
}

// AppendText appends a string, bytes or message.
func AppendText[T string | []byte](b []byte, field protowire.Number, text T) []byte {
	return append(appendHeader(b, field, len(text)), text...)
}

// AppendInteger appends a varint.
func AppendInteger(b []byte, field protowire.Number, integer uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), integer)
}

// AppendToBatch appends to the list of a batch an item with one field, kind, whose message is body followed by more.
func AppendToBatch(batch []byte, list, kind protowire.Number, body, more []byte) []byte {
	size := len(body) + len(more)
	batch = appendHeader(batch, list, protowire.SizeTag(kind)+protowire.SizeBytes(size))
	return append(append(appendHeader(batch, kind, size), body...), more...)
}

func appendHeader(b []byte, field protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.BytesType), uint64(size))
}
