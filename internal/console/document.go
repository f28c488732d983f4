package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf16"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/gateway/restjson"
	"github.com/allot-scheduler/allot/internal/present"
)

// Format is the value of --output.
type Format string

// The formats.
const (
	Table Format = "table"
	Wide  Format = "wide"
	JSON  Format = "json"
	YAML  Format = "yaml"
)

// Formats lists the formats, for help and completion.
var Formats = []string{string(Table), string(Wide), string(JSON), string(YAML)}

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	if !slices.Contains(Formats, name) {
		return fmt.Errorf("use %s", present.OneOf(Formats))
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// forPrograms says that the answer is a document, and not a table.
func (c *Console) forPrograms() bool { return c.Format == JSON || c.Format == YAML }

// podsToList is a request's max_pods for a list: a document has all of them, as over REST, and a table none.
func (c *Console) podsToList() *uint32 {
	if c.forPrograms() {
		return nil
	}
	return new(uint32(0))
}

// encode returns m as the REST API has it, with a final newline.
func (c *Console) encode(m proto.Message) ([]byte, error) {
	if c.Format == YAML {
		return restjson.MarshalYAML(m)
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, compactJSON(m), "", "  ")
	return append(indented.Bytes(), '\n'), err
}

// compactJSON escapes more than JSON asks for: a terminal also acts on DEL, the C1 controls and the marks of direction.
func compactJSON(m proto.Message) []byte {
	raw := restjson.Marshal(m)
	if !bytes.ContainsFunc(raw, present.Hidden) {
		return raw
	}
	var safe []byte
	for _, r := range string(raw) {
		if !present.Hidden(r) {
			safe = append(safe, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe
}

func (c *Console) document(m proto.Message) error {
	encoded, err := c.encode(m)
	if err == nil {
		_, err = c.Out.Write(encoded)
	}
	return err
}

// documentList prints the chunks of a stream as one list, holding one chunk at a time.
func documentList[T any, Chunk interface {
	*T
	proto.Message
}](c *Console, stream grpc.ServerStreamingClient[T], ifMissing string) error {
	const empty = "[]\n"
	var opening, between, closing []byte
	if c.Format == JSON {
		opening, between, closing = []byte("["), []byte(","), []byte("\n]\n")
	}
	before, end := opening, []byte(empty)
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			_, err = c.Out.Write(end)
			return err
		} else if err != nil {
			return c.failed(err, ifMissing)
		}
		items, err := c.encode(Chunk(chunk))
		if err != nil {
			return err
		}
		if string(items) == empty {
			continue
		}
		if _, err := c.Out.Write(slices.Concat(before, items[len(opening):len(items)-len(closing)])); err != nil {
			return err
		}
		before, end = between, closing
	}
}

// list prints a streamed list as a document, or hands the whole of it to show.
func list[T any, Chunk interface {
	*T
	proto.Message
}](c *Console, stream grpc.ServerStreamingClient[T], err error, ifMissing string, show func(Chunk) error) error {
	if err == nil && c.forPrograms() {
		return documentList[T, Chunk](c, stream, ifMissing)
	}
	whole, err := present.Collect[T, Chunk](stream, err)
	if err != nil {
		return c.failed(err, ifMissing)
	}
	return show(whole)
}
