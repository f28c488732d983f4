package reply

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

// YAML is the content type of the configuration.
const YAML = "application/x-yaml; charset=UTF-8"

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
	w.Header().Set("Content-Type", YAML)
	_, _ = w.Write(text)
}

// yamlMessage has the keys of queues.yaml, which are the JSON names in lower case.
// Unlike the JSON, it leaves out a mapping that is empty.
func yamlMessage(m protoreflect.Message) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if restjson.Form(field) == allotv1.RestForm_REST_FORM_NEVER || !m.Has(field) && (field.Message() != nil || !restjson.Always(field)) {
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

// yamlScalar encodes a string, number or boolean.
func yamlScalar(v any) *yaml.Node {
	// The library would write several lines as a block, and writes a wrong one if they start with white space.
	if text, ok := v.(string); ok && strings.Contains(text, "\n") {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	var node yaml.Node
	_ = node.Encode(v) // cannot fail on these values
	return &node
}
