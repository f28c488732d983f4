package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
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
		return blockYAML(m)
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, compactJSON(m), "", "  ")
	return append(indented.Bytes(), '\n'), err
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

// blockYAML keeps the quotes around all but simple words, so that whatever needs an escape can have one.
func blockYAML(m proto.Message) ([]byte, error) {
	inYAML := func(b []byte, r rune) []byte { return fmt.Appendf(b, `\U%08x`, r) }
	var document yaml.Node
	if err := yaml.Unmarshal(escape(restjson.Marshal(m), inYAML), &document); err != nil {
		return nil, err
	}
	unquoteWords(&document)
	var block bytes.Buffer
	encoder := yaml.NewEncoder(&block)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return escape(block.Bytes(), inYAML), err
}

var (
	word = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	// oldBoolean is what a reader of YAML 1.1 would not take for a string.
	oldBoolean = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)
)

func unquoteWords(node *yaml.Node) {
	if node.Kind != yaml.ScalarNode || word.MatchString(node.Value) && !oldBoolean.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		unquoteWords(child)
	}
}

// escape replaces the hidden characters in the quoted strings of a document.
func escape(document []byte, appendEscape func([]byte, rune) []byte) []byte {
	safe := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r != '\n' && present.Hidden(r) {
			safe = appendEscape(safe, r)
		} else {
			safe = utf8.AppendRune(safe, r)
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

// documentList prints the chunks of a stream as one list. It reads them all first, so that a
// slow pager cannot run the call into its timeout, and a failure leaves no half of a document.
func documentList[T any, Chunk interface {
	*T
	proto.Message
}](c *Console, stream grpc.ServerStreamingClient[T], ifMissing string) error {
	var chunks []proto.Message
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return c.joinLists(chunks)
		} else if err != nil {
			return c.failed(err, ifMissing)
		}
		chunks = append(chunks, Chunk(chunk))
	}
}

// joinLists encodes one list at a time, since the YAML library needs many times the memory of its text.
func (c *Console) joinLists(lists []proto.Message) error {
	const empty = "[]\n"
	var opening, between, closing []byte
	if c.Format == JSON {
		opening, between, closing = []byte("["), []byte(","), []byte("\n]\n")
	}
	before, end := opening, []byte(empty)
	for _, list := range lists {
		items, err := c.encode(list)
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
