package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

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
func (c *Console) encode(m proto.Message) []byte {
	if c.Format == YAML {
		return blockYAML(escape(restjson.Marshal(m), escapeInYAML))
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, compactJSON(m), "", "  ") // fails only on bad JSON
	return append(indented.Bytes(), '\n')
}

// compactJSON escapes more than JSON asks for: a terminal also acts on DEL, the C1 controls and the marks of direction.
func compactJSON(m proto.Message) []byte {
	return escape(restjson.Marshal(m), func(b []byte, r rune) []byte {
		for _, unit := range utf16.AppendRune(nil, r) {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
		return b
	})
}

func escapeInYAML(b []byte, r rune) []byte { return fmt.Appendf(b, `\U%08x`, r) }

// escape replaces the hidden characters in the strings of compact JSON, which has none below the space.
func escape(document []byte, appendEscape func([]byte, rune) []byte) []byte {
	if !slices.ContainsFunc(document, func(c byte) bool { return c > '~' }) {
		return document
	}
	safe := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if present.Hidden(r) {
			safe = appendEscape(safe, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

func (c *Console) document(m proto.Message) error {
	_, err := c.Out.Write(c.encode(m))
	return err
}

// documentList prints the chunks of a stream as one list. It reads them all first, so that a
// slow pager cannot run the call into its timeout, and a failure leaves no half of a document.
func documentList[T any, Chunk interface {
	*T
	proto.Message
}](c *Console, stream grpc.ServerStreamingClient[T], ifMissing string) error {
	var chunks [][]byte
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return c.joinLists(chunks)
		} else if err != nil {
			return c.failed(err, ifMissing)
		}
		chunks = append(chunks, c.encode(Chunk(chunk)))
	}
}

// joinLists prints encoded lists as one.
func (c *Console) joinLists(lists [][]byte) error {
	const empty = "[]\n"
	var opening, between, closing []byte
	if c.Format == JSON {
		opening, between, closing = []byte("["), []byte(","), []byte("\n]\n")
	}
	before, end := opening, []byte(empty)
	for _, items := range lists {
		if string(items) == empty {
			continue
		}
		if _, err := c.Out.Write(slices.Concat(before, items[len(opening):len(items)-len(closing)])); err != nil {
			return err
		}
		before, end = between, closing
	}
	_, err := c.Out.Write(end)
	return err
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
