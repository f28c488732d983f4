package gateway_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/gateway"
	"github.com/allot-scheduler/allot/gateway/openapi"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

var update = flag.Bool("update", false, "rewrite testdata/routes.txt with what the gateway answers")

// TestRoutesAnswerAsRecorded replays the lines of routes.txt that begin with GET.
func TestRoutesAnswerAsRecorded(t *testing.T) {
	const file = "testdata/routes.txt"
	s, recorded := newBusySite(t), string(qt.Must(os.ReadFile(file))(t))
	// How many events there are depends on how often a waiting pod was looked at.
	unsteady := regexp.MustCompile(`("InstanceUUID"|"HighestID"):[^,]+`)
	var got strings.Builder
	for line := range strings.Lines(recorded) {
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), "GET "); ok {
			a := s.get(path)
			fmt.Fprintf(&got, "GET %s\n%d %s\n", path, a.status, unsteady.ReplaceAllString(a.body, "$1:…"))
		}
	}
	if *update {
		if err := os.WriteFile(file, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(recorded, got.String()); diff != "" {
		t.Errorf("run with -update if this is meant (-recorded +got):\n%s", diff)
	}
}

// schemas checks bodies against the OpenAPI document, and allows no key that it does not list.
type schemas struct {
	compiler *jsonschema.Compiler
	document map[string]any
}

func loadSchemas(t *testing.T, text string) schemas {
	t.Helper()
	s := schemas{jsonschema.NewCompiler(), qt.Must(jsonschema.UnmarshalJSON(strings.NewReader(text)))(t).(map[string]any)}
	for _, schema := range s.document["components"].(map[string]any)["schemas"].(map[string]any) {
		schema.(map[string]any)["additionalProperties"] = false
	}
	if err := s.compiler.AddResource("mem:openapi", s.document); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s schemas) check(t *testing.T, route openapi.Route, response string, body []byte) {
	t.Helper()
	path := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(route.Path)
	pointer := "mem:openapi#/paths/" + path + "/" + strings.ToLower(route.Method) + "/responses/" + response + "/content/application~1json/schema"
	if err := qt.Must(s.compiler.Compile(pointer))(t).Validate(qt.Must(jsonschema.UnmarshalJSON(bytes.NewReader(body)))(t)); err != nil {
		t.Errorf("%s: %v", route.Path, err)
	}
}

func TestEveryRouteSendsWhatTheOpenAPIDocumentSays(t *testing.T) {
	s := newBusySite(t)
	schemas := loadSchemas(t, s.get(openapi.Path).expect(t, 200).body)
	names := strings.NewReplacer("{partition}", "default", "{queue}", "root.batch", "{state}", "active", "{id}", "app",
		"{application}", "gang", "{pod}", "app-3", "{node}", "a", "{user}", "mara", "{group}", "research")
	for _, route := range openapi.Routes() {
		path := names.Replace(route.Path)
		switch path {
		case "/ws/v1/metrics", "/debug/stack":
			s.get(path).expect(t, 200, "goroutine")
			continue
		case "/ws/v1/events/stream":
			response := s.open(route.Method, path+"?count=5", "")
			for lines, n := bufio.NewScanner(response.Body), 0; n < 6 && lines.Scan(); n++ {
				schemas.check(t, route, "200", lines.Bytes())
			}
			response.Body.Close()
			continue
		case partition + "/explain":
			schemas.check(t, route, "default", []byte(s.get(path).expect(t, 400).body))
			path += "?name=lost"
		}
		schemas.check(t, route, "200", []byte(s.do(route.Method, path, "", "Accept", "application/json").expect(t, 200).body))
	}
}

// The busy site leaves some fields empty, so this sets every one.
func TestFullAndEmptyMessagesMatchTheOpenAPIDocument(t *testing.T) {
	schemas := loadSchemas(t, string(openapi.Document))
	methods := allotv1.File_allot_v1_query_proto.Services().Get(0).Methods()
	checked := 0
	for _, route := range openapi.Routes() {
		operation := schemas.document["paths"].(map[string]any)[route.Path].(map[string]any)[strings.ToLower(route.Method)]
		method := methods.ByName(protoreflect.Name(operation.(map[string]any)["operationId"].(string)))
		if method == nil {
			continue
		}
		if checked++; method.Name() == "GetMetrics" {
			continue
		}
		message := qt.Must(protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName()))(t).New()
		schemas.check(t, route, "200", restjson.Marshal(message.Interface()))
		fill(message, 8)
		schemas.check(t, route, "200", restjson.Marshal(message.Interface()))
	}
	if checked != methods.Len() {
		t.Errorf("the document has %d of the %d calls", checked, methods.Len())
	}
}

func fill(m protoreflect.Message, depth int) {
	for i, fields := 0, m.Descriptor().Fields(); i < fields.Len() && depth > 0; i++ {
		switch field := fields.Get(i); {
		case field.IsMap():
			entries := m.Mutable(field).Map()
			entries.Set(protoreflect.ValueOfString("key").MapKey(), sample(entries.NewValue(), depth))
		case field.IsList():
			list := m.Mutable(field).List()
			list.Append(sample(list.NewElement(), depth))
		default:
			m.Set(field, sample(m.NewField(field), depth))
		}
	}
}

func sample(zero protoreflect.Value, depth int) protoreflect.Value {
	if m, ok := zero.Interface().(protoreflect.Message); ok {
		fill(m, depth-1)
		return zero
	}
	for _, value := range []any{"text", true, int32(-1), int64(1 << 62), uint64(1 << 62), 0.5, protoreflect.EnumNumber(1)} {
		if fmt.Sprintf("%T", value) == fmt.Sprintf("%T", zero.Interface()) {
			return protoreflect.ValueOf(value)
		}
	}
	panic(fmt.Sprintf("no sample of %T", zero.Interface()))
}

func TestTheDumpIsOneIndentedObjectOfAllTheRoutes(t *testing.T) {
	s := newBusySite(t)
	other := s.Open(t, &allotv1.Hello{Partition: "other", Configuration: &allotv1.Configuration{QueuesYaml: "partitions: [{name: other, queues: [{name: root}]}]"}})
	other.Apply(qt.Node("b", 1), qt.Node("c", 1), qt.Synced())
	body := s.get("/debug/fullstatedump").expect(t, http.StatusOK).body
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(body), "", "  "); err != nil || indented.String() != body {
		t.Fatalf("the dump is not indented JSON (%v): %s", err, cmp.Diff(indented.String(), body))
	}
	decode := func(text string) (value any) {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	dump := decode(body).(map[string]any)
	for key, want := range map[string]string{
		"partitions":   s.get("/ws/v1/partitions").body,
		"clusterInfo":  s.get("/ws/v1/clusters").body,
		"appHistory":   s.get("/ws/v1/history/apps").body,
		"config":       s.get("/ws/v1/config", "Accept", "application/json").body,
		"applications": s.get(partition + "/applications/all").body,
		"nodes": fmt.Sprintf(`[{"partitionName":"default","nodesInfo":%s},{"partitionName":"other","nodesInfo":%s}]`,
			s.get(partition+"/nodes").body, s.get("/ws/v1/partition/other/nodes").body),
	} {
		if diff := cmp.Diff(decode(want), dump[key]); diff != "" {
			t.Errorf("%s (-route +dump):\n%s", key, diff)
		}
	}
}

func TestTheConfigurationsYAMLKeepsText(t *testing.T) {
	s := newSite(t, gateway.Options{})
	s.Connect(t, qt.OpenQueues(`{name: "007", properties: {a: "true", b: "x: \x7f", c: "No", d: "12:30"}}`))
	s.get("/ws/v1/config").expect(t, 200, `name: "007"`, `a: "true"`, `b: "x: \x7F"`, `c: "No"`, `d: "12:30"`)

	texts := map[string]string{}
	for _, text := range []string{"\tx\ny", " x\ny", "\nx", "x\n\n", "x\r", "\u0085\u009f", " \u2028x", "<<", "yes", "~", "1e3", "No", "12:30", "0x1f", "2020-01-01"} {
		texts[text] = text
	}
	var properties strings.Builder
	for text := range texts {
		fmt.Fprintf(&properties, "%+q: %+[1]q, ", text)
	}
	s.Connect(t, qt.OpenQueues("{name: a, properties: {"+properties.String()+"}}"))
	type queue struct {
		Properties map[string]string
		Queues     []queue
	}
	var read struct{ Partitions []queue }
	if err := yaml.Unmarshal([]byte(s.get("/ws/v1/config").expect(t, 200).body), &read); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(texts, read.Partitions[0].Queues[0].Queues[0].Properties); diff != "" {
		t.Errorf("the properties (-written +read):\n%s", diff)
	}
}
