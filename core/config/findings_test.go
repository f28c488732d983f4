package config

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var expectation = regexp.MustCompile(`^(\w+) (?:\[(.*?)\] )?(.*)$`)

func cases(t testing.TB, name string) []txtar.File {
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func TestFindings(t *testing.T) {
	for name, kinds := range map[string][]string{
		"errors":   {"error"},
		"warnings": {"error", "warning"},
		"yunikorn": {"error", "difference", "refusal"},
	} {
		for _, file := range cases(t, name) {
			t.Run(name+"/"+file.Name, func(t *testing.T) { checkFindings(t, string(file.Data), kinds) })
		}
	}
}

// checkFindings compares the findings of some kinds with the text's "#!" comments.
func checkFindings(t *testing.T, text string, kinds []string) {
	lines := strings.Split(text, "\n")
	var bare []string
	for _, line := range lines {
		content, _, _ := strings.Cut(line, "#!")
		bare = append(bare, content)
	}
	report := Check([]byte(strings.Join(bare, "\n")))
	if (report.Config == nil) != (len(report.Errors) > 0) {
		t.Errorf("the Config is %v, with the errors %v", report.Config, report.Errors)
	}
	found := map[string][]Problem{
		"error": report.Errors, "warning": report.Warnings, "difference": report.Differences, "refusal": report.Refusals,
	}
	for i, line := range lines {
		for _, comment := range strings.Split(line, "#!")[1:] {
			want := expectation.FindStringSubmatch(strings.TrimSpace(comment))
			kind, queue, words := want[1], want[2], want[3]
			at := slices.IndexFunc(found[kind], func(p Problem) bool {
				return p.Line == i+1 && p.Queue == queue && strings.Contains(p.Cause, words)
			})
			if at < 0 {
				t.Errorf("line %d lacks the %s", i+1, want[0])
				continue
			}
			found[kind] = slices.Delete(found[kind], at, at+1)
		}
	}
	for _, kind := range kinds {
		for _, problem := range found[kind] {
			t.Errorf("unexpected %s: %v", kind, problem)
		}
	}
}
