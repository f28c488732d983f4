package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/resource"
)

var sameMeaning = cmp.Options{
	cmp.AllowUnexported(access.ACL{}),
	cmp.Transformer("describe", placement.Rules.Describe),
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func fullText() string { return string(must(os.ReadFile("testdata/full.yaml"))) }

func TestEveryKeyIsRead(t *testing.T) {
	acl := func(text string) access.ACL { return must(access.ParseACL(text)) }
	batch := &Queue{
		Name: "batch", Path: "root.batch", SubmitACL: acl("ana,raj"),
		Settings: Settings{
			Guaranteed:      Quotas{"vcore": {125_000, true}, "memory": {Value: 3 << 29}},
			Max:             Quotas{"vcore": {Value: 40_000}, "nvidia.com/gpu": {}},
			MaxApplications: 10,
			Properties:      map[string]string{"priority.offset": "100"},
		},
		Limits: []Limit{{Groups: []string{"ml", "*"}, MaxResources: resource.Named{"vcore": 500}}},
	}
	people := &Queue{
		Name: "people", Path: "root.people", Parent: true, SubmitACL: acl("*"),
		Template: &Settings{
			Max: Quotas{"memory": {100_000, true}}, MaxApplications: 2, Properties: map[string]string{"application.sort.policy": "fair"},
		},
	}
	want := []*Partition{{
		Name: "default", Capacity: resource.Named{"vcore": 200_000}, QuotaPreemption: true,
		NodeSort: "binpacking", NodeWeights: map[string]float64{"vcore": 3, "memory": 0.5}, GroupResolver: "os",
		Rules: placement.Rules{{
			Source: must(placement.NewSource("user", "")), Create: true,
			Filter: placement.Filter{Groups: must(placement.NewNames([]string{"research"}))},
			Parent: &placement.Rule{Source: must(placement.NewSource("fixed", "people"))},
		}},
		Root: &Queue{
			Name: "root", Path: "root", Parent: true, AdminACL: acl(" ops"), Children: []*Queue{batch, people},
			Limits: []Limit{{Users: []string{"*"}, MaxApplications: 50}},
		},
	}}
	got := parse(t, fullText())
	if diff := cmp.Diff(want, got.Partitions, sameMeaning); diff != "" || len(got.Warnings) > 0 {
		t.Error(diff, got.Warnings)
	}
}

func TestEmptyTextGivesTheDefault(t *testing.T) {
	for _, text := range []string{"", "\r\n", "\ufeff"} {
		c := parse(t, text)
		p, ok := c.Partition("DEFAULT")
		if !ok || !p.Root.SubmitACL.AllowsEverybody() || p.Rules.Describe()[0].Parameters["tagName"] != "namespace" || len(c.Warnings) > 0 {
			t.Fatalf("%q: partition %+v, warnings %v", text, p, c.Warnings)
		}
		if !p.Preemption || p.QuotaPreemption || p.NodeSort != "fair" || !cmp.Equal(p.NodeWeights, map[string]float64{"vcore": 1, "memory": 1}) {
			t.Errorf("%q: the partition's defaults are %+v", text, p)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := fullText()
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"CRLF":               replace("\n", "\r\n"),
		"a byte order mark":  "\ufeff" + clean,
		"UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"a Latin-1 comment":  "# \xe9quipe\n" + clean,
		"comments":           replace("\n", "  # why\n\n"),
		"document markers":   "---\n" + clean + "---\n",
		"quoted scalars":     replace(": 100", `: "100"`, "s: 50", `s: '50'`, ": true", `: "true"`, "0.5}", `"0.5"}`, "cpu: 40", `cpu: "40"`),
		"yes and no":         replace(": true", ": yes", ": false", ": no"),
		"capitals in names":  replace("name: default", "name: Default", "root", "ROOT", "batch", "Batch", "people", "People", "name: user", "name: User"),
		"empty values":       replace("name: batch\n", "name: batch\n            queues:\n            adminacl:\n            childtemplate: ~\n", "offset: 100\n", "offset: 100\n              preemption.delay:\n"),
		"an empty list item": replace("          - name: people", "          -\n          - name: people"),
		"anchors":            replace(`users: ["*"]`, `users: [&all "*"]`, `submitacl: "*"`, "submitacl: *all"),
		"merge keys":         replace("maxapplications: 2", "<<: [{maxapplications: 2, properties: {a: b}}, {maxapplications: 3}]"),
		"the form of REST":   string(must(yaml.Marshal(parse(t, clean).Document))),
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(t, text)
			if diff := cmp.Diff(parse(t, clean).Partitions, got.Partitions, sameMeaning); diff != "" || text == clean || len(got.Warnings) > 0 {
				t.Error(diff, got.Warnings)
			}
		})
	}
}

func TestDocumentHasYuniKornsForm(t *testing.T) {
	c := parse(t, "partitions: [{queues: [{name: A, resources: {max: {cpu: 2}}}]}]")
	want := `{"Partitions":[{"Name":"default","Queues":[{"Name":"root","Parent":true,"Resources":{},"ChildTemplate":{"Resources":{}},` +
		`"Queues":[{"Name":"A","Resources":{"Max":{"cpu":"2"}},"ChildTemplate":{"Resources":{}}}]}],` +
		`"Preemption":{},"NodeSortPolicy":{"Type":""},"UserGroupResolver":{}}],"Checksum":"` + c.Checksum + `"}`
	if diff := cmp.Diff(want, string(must(json.Marshal(c.Document)))); diff != "" {
		t.Error(diff)
	}
}

func TestChecksumLeavesOutItsOwnEntry(t *testing.T) {
	const text, sum = "partitions: [{queues: []}]\n", "869405DD62EE0B6606716CA258F6233725BD93EF5A9BCFD88B7CC7BE054E95F8"
	plain, declared := parse(t, text), parse(t, text+"checksum: "+sum)
	if plain.Checksum != sum || plain.DeclaredChecksum != "" || declared.Checksum != sum || declared.DeclaredChecksum != sum {
		t.Errorf("got %+v and %+v", plain, declared)
	}
}

func TestTheErrorListsEveryProblem(t *testing.T) {
	_, err := Parse([]byte("partitions:\n- queues:\n  - {name: a, parent: 3}\n  colour: red\n"))
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != 2 || !strings.HasPrefix(err.Error(), "line 3: queue root.a: parent must be true or false, not \"3\"\nline 4: unknown key") {
		t.Errorf("got %v", err)
	}
}

func nested(levels int) string {
	return "partitions: [{queues: " + strings.Repeat("[{name: root, queues: ", levels) + "[]" + strings.Repeat("}]", levels) + "}]"
}

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	var names []string
	for i := range MaxResourceNames + 1 {
		names = append(names, fmt.Sprintf("x/%d: 1", i))
	}
	parse(t, nested(placement.MaxDepth))
	for text, want := range map[string]string{
		strings.Repeat("#", MaxFileSize+1):                                                                 "larger than the limit",
		nested(placement.MaxDepth + 1):                                                                     "at most 100 levels",
		"partitions: [" + strings.Repeat("{},", MaxPartitions+1) + "]":                                     "limit of 1000 partitions",
		`partitions: [{placementrules: [{filter: {users: ["` + strings.Repeat("a{1000}", 1001) + `"]}}]}]`: "regular expressions pass the limit",
		strings.Repeat("a:\n", maxMarks+1):                                                                 "limit of 1000000 commas, colons",
		"partitions: [{placementrules: [" + strings.Repeat("{},", maxRules+1) + "]}]":                      "limit of 50000 placement rules",
		nested(2000): "at most 100 levels",
		bomb:         "aliases written out",
		"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1000) + "]": "aliases written out",
		"partitions: [{queues: [&q {name: a}" + strings.Repeat(", *q", MaxQueues) + "]}]":    "limit of 50000 queues",
		"partitions: [{queues: [], capacity: {" + strings.Join(names, ", ") + "}}]":          "limit of 64 resources",
		"partitions: [{queues: [" + strings.Repeat("{},", maxProblems+7) + "]}]":             "and 7 more",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %.200v, want %q", text, err, want)
		}
	}
}

func TestAShareOfAnyAmountIsExact(t *testing.T) {
	half := Quota{Whole / 2, true}
	if half.Of(math.MaxInt64) != math.MaxInt64/2 || half.Of(7) != 3 || (Quota{Value: 5}).Of(100) != 5 {
		t.Errorf("half of the largest amount is %d, and of 7 is %d", half.Of(math.MaxInt64), half.Of(7))
	}
}

// FuzzParse checks that any text is either refused with a cause, or means the same once it has
// been through the form that REST gives.
func FuzzParse(f *testing.F) {
	f.Add(fullText())
	for _, name := range []string{"errors", "warnings", "yunikorn"} {
		for _, file := range cases(f, name) {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		report := Check([]byte(text))
		for _, problem := range report.Errors {
			if problem.Cause == "" || strings.Contains(problem.String(), "\n") {
				t.Errorf("a problem reads %q", problem)
			}
		}
		if report.Config == nil {
			return
		}
		again := parse(t, string(must(yaml.Marshal(report.Config.Document))))
		if diff := cmp.Diff(report.Config.Partitions, again.Partitions, sameMeaning); diff != "" {
			t.Error(diff)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, queues := range []int{10, 5000, 40_000} {
		var text strings.Builder
		text.WriteString("partitions:\n- queues:\n")
		for i := range queues {
			fmt.Fprintf(&text, "  - name: team-%d\n    submitacl: ana ops\n    resources:\n      guaranteed: {vcore: 4, memory: 16Gi}\n      max: {vcore: 40, memory: 160Gi}\n", i)
		}
		b.Run(fmt.Sprint(queues, " queues"), func(b *testing.B) {
			for b.Loop() {
				parse(b, text.String())
			}
		})
	}
}

// BenchmarkRefuse times files of the largest size that are as dense as YAML allows, and ones just within the limit on that.
func BenchmarkRefuse(b *testing.B) {
	for _, file := range []struct{ name, head, item string }{
		{"values", "partitions: [", "a,"},
		{"keys", "", "a:\n"},
		{"queues", "partitions:\n- queues:\n", "  - {}\n"},
		{"rules", "partitions:\n- placementrules:\n", "  - name: a\n"},
		{"users", "partitions:\n- limits:\n  - users:\n", "    - $\n"},
	} {
		for _, items := range []int{(MaxFileSize - 100) / len(file.item), 490_000} {
			text := []byte(file.head + strings.Repeat(file.item, items))
			b.Run(fmt.Sprint(items, " ", file.name), func(b *testing.B) {
				for b.Loop() {
					if _, err := Parse(text); err == nil {
						b.Fatal("the file was accepted")
					}
				}
			})
		}
	}
}
