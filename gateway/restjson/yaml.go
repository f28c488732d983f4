package restjson

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
)

// MarshalYAML returns what [Marshal] does, as block-style YAML.
func MarshalYAML(m proto.Message) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(Marshal(m), &document); err != nil {
		return nil, fmt.Errorf("writing %s as YAML: %w", proto.MessageName(m), err)
	}
	dropStyle(&document)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return text.Bytes(), err
}

func dropStyle(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		dropStyle(child)
	}
}
