package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	queues "github.com/allot-scheduler/allot/core/config"
)

// decoder fills a value from YAML. No library does it as this format needs: with keys in any
// case, for types of Kubernetes that only JSON can decode, and with a line for each error.
type decoder struct {
	// lines has the line of each value that the file gives, by the value's address.
	lines    map[any]int
	problems []problem
}

type problem struct {
	line  int // 0 for what no line of the file says.
	cause string
}

func (d *decoder) fail(line int, format string, args ...any) {
	d.problems = append(d.problems, problem{line, fmt.Sprintf(format, args...)})
}

// err lists the first problems, in the order of the file.
func (d *decoder) err() error {
	const most = 20
	slices.SortStableFunc(d.problems, func(a, b problem) int { return a.line - b.line })
	var all []error
	for _, p := range slices.Compact(d.problems) {
		if p.line > 0 {
			p.cause = fmt.Sprintf("line %d: %s", p.line, p.cause)
		}
		all = append(all, errors.New(p.cause))
	}
	return errors.Join(all[:min(len(all), most)]...)
}

// decode reads a file, which may be empty, into what out points at.
func decode(text []byte, out any) *decoder {
	d := &decoder{lines: map[any]int{}}
	documents, slip := queues.Documents(queues.UTF8(text), 2)
	switch {
	case slip != nil:
		d.fail(slip.Line, "%s", slip.Cause)
	case len(documents) == 2 && !isNull(documents[1].Content[0]):
		d.fail(documents[1].Line, "a second YAML document begins here, and there may be only one")
	case len(documents) > 0:
		d.value("the file", documents[0].Line, documents[0].Content[0], reflect.ValueOf(out).Elem())
	}
	return d
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func (d *decoder) value(name string, line int, node *yaml.Node, out reflect.Value) {
	node = cmp.Or(node.Alias, node)
	// A key with no value is as good as absent, but for a scenario's, which asks for the built-in cases.
	if out.Kind() == reflect.Pointer && (!isNull(node) || out.Type().Elem().PkgPath() == reflect.TypeFor[Config]().PkgPath()) {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	if isNull(node) {
		return
	}
	d.lines[out.Addr().Interface()] = line
	_, decodesItself := out.Addr().Interface().(json.Unmarshaler)
	switch kind := out.Kind(); {
	case decodesItself || kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice:
		if err := scalar(node, out); err != nil {
			d.fail(line, "%s must be %s, not %s", name, describeType(out), describeNode(node))
		}
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		out.Set(reflect.MakeSlice(out.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			d.value("an item of "+name, item.Line, item, out.Index(i))
		}
	case kind == reflect.Slice:
		d.fail(line, "%s must be a list, not %s", name, describeNode(node))
	case node.Kind == yaml.MappingNode:
		d.mapping(name, node, out)
	default:
		d.fail(line, "%s must have keys and values, not %s", name, describeNode(node))
	}
}

// mapping fills a struct or a map.
func (d *decoder) mapping(name string, node *yaml.Node, out reflect.Value) {
	var values map[string]yaml.Node // The library resolves merges, and refuses a key that is there twice.
	if err := node.Decode(&values); err != nil {
		d.fail(0, "%s", strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:\n  "))
		return
	}
	keyLines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		keyLines[pair[0].Value] = pair[0].Line
	}
	if out.Kind() == reflect.Map {
		out.Set(reflect.MakeMap(out.Type()))
	}
	given := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, line := values[key], cmp.Or(keyLines[key], values[key].Line)
		if out.Kind() == reflect.Map {
			entry := reflect.New(out.Type().Elem()).Elem()
			d.value(key, line, &value, entry)
			out.SetMapIndex(reflect.ValueOf(key).Convert(out.Type().Key()), entry)
			continue
		}
		field, known := fieldOf(out.Type(), key)
		switch {
		case !known:
			d.fail(line, "unknown key %.80q in %s", key, name)
		case given[field.Name]:
			d.fail(line, "the key %s is there twice, whatever its case", key)
		default:
			given[field.Name] = true
			d.value(key, line, &value, out.FieldByIndex(field.Index))
		}
	}
}

// fieldOf takes a field's JSON name or its Go name, which is the one that perf-tools goes by.
func fieldOf(t reflect.Type, key string) (reflect.StructField, bool) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && (strings.EqualFold(key, field.Name) || name != "" && strings.EqualFold(key, name)) {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// scalar takes any single value as text, and a number or a boolean in quotes as if it had none.
func scalar(node *yaml.Node, out reflect.Value) error {
	bare := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(node.Value)}
	target, decodesItself := out.Addr().Interface().(json.Unmarshaler)
	switch {
	case node.Kind != yaml.ScalarNode, out.CanInt() && bare.ShortTag() != "!!int":
		return errors.ErrUnsupported
	case decodesItself && bare.ShortTag() == "!!int":
		return target.UnmarshalJSON([]byte(bare.Value))
	case decodesItself:
		quoted, err := json.Marshal(bare.Value)
		return cmp.Or(err, target.UnmarshalJSON(quoted))
	case out.Kind() == reflect.String:
		out.SetString(node.Value)
		return nil
	}
	return bare.Decode(out.Addr().Interface())
}

func describeType(v reflect.Value) string {
	switch {
	case v.Type() == reflect.TypeFor[resource.Quantity]():
		return "a quantity such as 100m, 2 or 64Mi"
	case v.CanInt():
		return "a whole number"
	case v.CanFloat():
		return "a number"
	case v.Kind() == reflect.Bool:
		return "true or false"
	}
	return "a single value"
}

func describeNode(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "keys and values"
	}
	return fmt.Sprintf("%.80q", node.Value)
}
