// Protoc-gen-openapi writes the OpenAPI document of the query service.
//
// grpc-gateway's own generator describes protobuf's JSON, which the gateway does
// not send. This one follows the rules of package restjson.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/allot-scheduler/allot/gateway/internal/reply"
)

func main() {
	var flags flag.FlagSet
	routes := flags.String("routes", "", "the service configuration file that holds the routes")
	protogen.Options{ParamFunc: flags.Set}.Run(func(plugin *protogen.Plugin) error {
		plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
		rules, err := readRules(*routes)
		if err != nil {
			return err
		}
		d, err := describe(plugin.FilesByPath["allot/v1/query.proto"].Services[0], rules)
		if err != nil {
			return err
		}
		encoder := json.NewEncoder(plugin.NewGeneratedFile("openapi.json", ""))
		encoder.SetIndent("", " ")
		return encoder.Encode(d)
	})
}

// rule is a google.api.HttpRule, as far as the routes use it.
type rule struct {
	Selector, Get, Post, Body string
	More                      []rule `yaml:"additional_bindings"`
}

func readRules(path string) ([]rule, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct{ HTTP struct{ Rules []rule } }
	err = yaml.Unmarshal(text, &file)
	return file.HTTP.Rules, err
}

func describe(service *protogen.Service, rules []rule) (*document, error) {
	d := newDocument()
	for _, method := range service.Methods {
		i := slices.IndexFunc(rules, func(r rule) bool { return r.Selector == string(method.Desc.FullName()) })
		if i < 0 {
			return nil, fmt.Errorf("%s has no route", method.Desc.FullName())
		}
		for n, binding := range append([]rule{rules[i]}, rules[i].More...) {
			op := d.operation(method, binding)
			if n > 0 {
				op.ID += strconv.Itoa(n + 1)
			}
			if binding.Post != "" {
				d.Paths[binding.Post] = map[string]operation{"post": op}
			} else {
				d.Paths[binding.Get] = map[string]operation{"get": op}
			}
		}
	}
	return d, nil
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func (d *document) operation(method *protogen.Method, binding rule) operation {
	op := operation{
		ID:          method.GoName,
		Description: text(method.Comments),
		Responses: map[string]response{
			"200":     d.success(method),
			"default": {Description: "An error. 503 means that the partition has not synced yet.", Content: asJSON(reference("Error"))},
		},
	}
	var inPath []string
	for _, match := range pathParameter.FindAllStringSubmatch(binding.Get+binding.Post, -1) {
		inPath = append(inPath, match[1])
	}
	for _, field := range method.Input.Fields {
		name := string(field.Desc.Name())
		p := parameter{Name: name, In: "query", Description: text(field.Comments), Schema: d.field(field)}
		switch {
		case name == binding.Body:
			op.Body = &body{Description: p.Description, Required: true, Content: asText("application/x-yaml")}
			continue
		case slices.Contains(inPath, name):
			p.In, p.Required = "path", true
		}
		op.Parameters = append(op.Parameters, p)
	}
	return op
}

// success describes the body of a call that went well. Package reply writes the special ones.
func (d *document) success(method *protogen.Method) response {
	switch method.GoName {
	case "GetMetrics":
		return response{Description: "Prometheus' exposition format.", Content: asText("text/plain")}
	case "StreamEvents":
		lines := []*schema{d.message(method.Output), d.message(method.Output.Fields[1].Message), reference("Error")}
		return response{
			Description: "One object a line: the instance, then events, then an error if the stream is cut off.",
			Content:     asJSON(&schema{AnyOf: lines}),
		}
	}
	r := response{Description: "OK", Content: asJSON(d.message(method.Output))}
	if method.GoName == "GetConfig" {
		r.Description = "YAML with the keys in lower case, unless Accept is exactly application/json."
		r.Content["application/x-yaml"] = media{&schema{Type: []string{"string"}}}
	}
	if total := method.Output.Desc.Fields().ByName("total"); total != nil {
		r.Headers = map[string]header{reply.TotalHeader: {"How many match, before limit and offset.", &schema{Type: []string{"integer"}}}}
	}
	return r
}

func text(comments protogen.CommentSet) string {
	return strings.Join(strings.Fields(string(comments.Leading)), " ")
}
