package reply

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

// Config writes the configuration as YAML, unless the client accepts JSON and nothing else.
func Config(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, response proto.Message, _ ...option) {
	w.Header().Add("Vary", "Accept")
	if r.Header.Get("Accept") == "application/json" {
		w.Header().Set("Content-Type", JSON)
		_, _ = w.Write(restjson.Marshal(response))
		return
	}
	text, err := yaml.Marshal(yamlMessage(response.(*allotv1.GetConfigResponse).GetConfig().ProtoReflect()))
	if err != nil {
		Error(ctx, mux, m, w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-yaml; charset=UTF-8")
	_, _ = w.Write(text)
}

// yamlMessage has the keys of queues.yaml, which are the JSON names in lower case.
// Unlike the JSON, it leaves out a mapping that is empty.
func yamlMessage(m protoreflect.Message) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !m.Has(field) && (field.Message() != nil || !restjson.Always(field)) || restjson.Form(field) == allotv1.RestForm_REST_FORM_NEVER {
			continue
		}
		if value := yamlValue(m.Get(field)); value.Kind != yaml.MappingNode || !isBlank(value) {
			mapping.Content = append(mapping.Content, yamlScalar(strings.ToLower(field.JSONName())), value)
		}
	}
	return mapping
}

// isBlank reports whether a mapping has nothing but, perhaps, an empty type.
func isBlank(mapping *yaml.Node) bool {
	c := mapping.Content
	return len(c) == 0 || len(c) == 2 && c[0].Value == "type" && c[1].Value == ""
}

func yamlValue(value protoreflect.Value) *yaml.Node {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return yamlMessage(v)
	case protoreflect.List:
		sequence := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range v.Len() {
			sequence.Content = append(sequence.Content, yamlValue(v.Get(i)))
		}
		return sequence
	case protoreflect.Map:
		entries := map[string]protoreflect.Value{}
		for key, entry := range v.Range {
			entries[key.String()] = entry
		}
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			mapping.Content = append(mapping.Content, yamlScalar(key), yamlValue(entries[key]))
		}
		return mapping
	default:
		return yamlScalar(v)
	}
}

// misread is what the library's nodes leave bare though YAML 1.1 reads it as a boolean, a merge or a time of day.
// It includes several lines, of which the library writes a wrong block if they start with white space.
var misread = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<)$|^[-+]?\d[\d_]*:[\d:._]*$|\n`)

// yamlScalar encodes a string, number or boolean.
func yamlScalar(v any) *yaml.Node {
	text, ok := v.(string)
	if !ok {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if (len(text) <= len("yes") || strings.ContainsAny(text, ":\n")) && misread.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
