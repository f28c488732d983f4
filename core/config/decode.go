package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/core/placement"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"

	// maxNesting leaves room for the deepest queue tree, in which a level is a list and a mapping.
	maxNesting = 2*placement.MaxDepth + 16
	// With its aliases written out, a file has at most this many values and bytes.
	maxValues       = 2_000_000
	maxExpandedSize = 4 * MaxFileSize
)

// decoder fills a Document from YAML nodes. The library's own decoder keeps no lines, and stops at
// some errors.
type decoder struct {
	// listed counts the items of each type of list that has a limit, and overflowed says that one is past it.
	listed     map[reflect.Type]int
	overflowed bool
}

// listLimits bound the items of all of a file's lists of a type together.
var listLimits = map[reflect.Type]struct {
	most int
	noun string
}{
	reflect.TypeFor[[]PartitionEntry](): {MaxPartitions, "partitions"},
	reflect.TypeFor[[]QueueEntry]():     {MaxQueues, "queues"},
	reflect.TypeFor[[]RuleEntry]():      {maxRules, "placement rules"},
}

// decode returns false if the text cannot be read far enough to check it.
func (s scope) decode(text string) (*Document, bool) {
	top, ok := s.parseYAML(text)
	if !ok {
		return nil, false
	}
	var size expansion
	if !size.add(s, top, 0) {
		return nil, false
	}
	s.lines = make(map[place]int, size.values/2)
	d := decoder{listed: map[reflect.Type]int{}}
	document := &Document{}
	s.line = top.Line
	d.value(s, "the file", top, reflect.ValueOf(document).Elem())
	return document, !d.overflowed
}

// expansion measures a file as if its aliases were written out. That also finds an alias within
// its own anchor, so the decoder can follow aliases without care.
type expansion struct{ values, bytes int }

func (e *expansion) add(s scope, node *yaml.Node, depth int) bool {
	e.values++
	e.bytes += len(node.Value)
	switch s.line = node.Line; {
	case depth > maxNesting:
		s.errorf("this is nested too deeply, or holds an alias of itself; queues have at most %d levels", placement.MaxDepth)
		return false
	case e.values > maxValues || e.bytes > maxExpandedSize:
		s.errorf("with its aliases written out, the file passes the limit of %d values or %d MiB", maxValues, maxExpandedSize>>20)
		return false
	case node.Kind == yaml.AliasNode:
		return e.add(s, node.Alias, depth+1)
	}
	for _, child := range node.Content {
		if !e.add(s, child, depth+1) {
			return false
		}
	}
	return true
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return follow(node).ShortTag() == nullTag }

// value fills out, which label names in messages. An empty value is the same as none.
func (d *decoder) value(s scope, label string, node *yaml.Node, out reflect.Value) {
	s.lines[out.Addr().Interface()] = s.line
	if node = follow(node); isNull(node) {
		return
	}
	switch kind := out.Kind(); {
	case kind == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(s, label, node, out.Elem())
	case kind == reflect.Struct && node.Kind == yaml.MappingNode:
		d.fields(s, node, out)
	case kind == reflect.Map && node.Kind == yaml.MappingNode:
		d.entries(s, node, out)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		d.items(s, label, node, out)
	default:
		s.scalar(label, node, out)
	}
}

func (d *decoder) items(s scope, label string, node *yaml.Node, out reflect.Value) {
	items := slices.DeleteFunc(slices.Clone(node.Content), isNull)
	if limit, limited := listLimits[out.Type()]; limited {
		if d.listed[out.Type()] += len(items); d.listed[out.Type()] > limit.most {
			if !d.overflowed {
				s.errorf("the file has more than the limit of %d %s", limit.most, limit.noun)
			}
			d.overflowed = true
			return
		}
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		s.line = item.Line
		d.value(s, "an item of "+label, item, out.Index(i))
	}
}

func (d *decoder) fields(s scope, node *yaml.Node, out reflect.Value) {
	if queue, ok := out.Addr().Interface().(*QueueEntry); ok {
		s.queue = queue
	}
	keys := schema[out.Type()]
	for _, p := range s.pairs(node) {
		s.line = p.key.Line
		if index, ok := keys[p.key.Value]; ok {
			d.value(s, p.key.Value, p.value, out.Field(index))
		} else {
			s.errorf("unknown key %.80q%s", p.key.Value, later(func() string { return keyHint(p.key.Value, out.Type()) }))
		}
	}
}

func (d *decoder) entries(s scope, node *yaml.Node, out reflect.Value) {
	out.Set(reflect.MakeMap(out.Type()))
	own, value := s.line, reflect.New(out.Type().Elem()).Elem()
	for _, p := range s.pairs(node) {
		if s.line = p.key.Line; s.line != own {
			s.lines[mapKey{out.Addr().Interface(), p.key.Value}] = s.line
		}
		if value.SetZero(); isNull(p.value) || s.scalar(clip(p.key.Value, 80), follow(p.value), value) {
			out.SetMapIndex(reflect.ValueOf(&p.key.Value).Elem(), value)
		}
	}
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's entries, and after them those that "<<" merges in and it does not override.
func (s scope) pairs(node *yaml.Node) []pair {
	return s.appendPairs(make([]pair, 0, len(node.Content)/2), node, map[string]bool{})
}

func (s scope) appendPairs(all []pair, node *yaml.Node, taken map[string]bool) []pair {
	var merged []*yaml.Node
	lines := map[string]int{}
	for two := range slices.Chunk(node.Content, 2) {
		key, value := follow(two[0]), two[1]
		first, repeated := lines[key.Value]
		switch s.line = two[0].Line; {
		case key.Kind != yaml.ScalarNode:
			s.errorf("a key must be text, not %s", describeNode(key))
			continue
		case repeated:
			s.errorf("the key %.80q is already on line %d", key.Value, first)
			continue
		case key.ShortTag() == mergeTag && follow(value).Kind == yaml.SequenceNode:
			merged = follow(value).Content
		case key.ShortTag() == mergeTag:
			merged = two[1:]
		case !taken[key.Value]:
			taken[key.Value] = true
			all = append(all, pair{key, value})
		}
		lines[key.Value] = s.line
	}
	for _, source := range merged {
		if s.line = source.Line; follow(source).Kind == yaml.MappingNode {
			all = s.appendPairs(all, follow(source), taken)
		} else {
			s.errorf("<< merges mappings, not %s", describeNode(follow(source)))
		}
	}
	return all
}

// scalar fills out from node, or reports that node has the wrong form for it.
func (s scope) scalar(label string, node *yaml.Node, out reflect.Value) bool {
	if node.Kind == yaml.ScalarNode {
		switch {
		case out.Kind() == reflect.String:
			out.SetString(node.Value)
			return true
		case node.Decode(out.Addr().Interface()) == nil:
			if out.Kind() == reflect.Uint64 && node.ShortTag() == "!!float" {
				s.warnf("%s is a whole number, so %.80s is read as %d", label, node.Value, out.Uint())
			}
			return true
		case (&yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(node.Value)}).Decode(out.Addr().Interface()) == nil:
			s.refusef("%s is in quotes", label)
			return true
		}
	}
	s.errorf("%s must be %s, not %s", label, describeType(out.Type()), describeNode(node))
	return false
}

// schema gives the field for each key of each struct in a Document.
var schema = addSchema(map[reflect.Type]map[string]int{}, reflect.TypeFor[Document]())

func addSchema(all map[reflect.Type]map[string]int, t reflect.Type) map[reflect.Type]map[string]int {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		return addSchema(all, t.Elem())
	}
	if t.Kind() == reflect.Struct && all[t] == nil {
		all[t] = map[string]int{}
		for i := range t.NumField() {
			all[t][strings.ToLower(t.Field(i).Name)] = i
			addSchema(all, t.Field(i).Type)
		}
	}
	return all
}

func keysOf(t reflect.Type) []string { return slices.Sorted(maps.Keys(schema[t])) }
