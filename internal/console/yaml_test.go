package console

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

// FuzzBlockYAML puts a text everywhere that a document can have one.
func FuzzBlockYAML(f *testing.F) {
	for _, text := range []string{"", "word", "a-b/c.d_e", "NULL", "True", "1e3", "<<", `"\`, "a: b #c", "]}", "\n\x00\x7f\u2028\U000e0001", strings.Repeat("k", 2000)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		want := []any{text, []any{[]any{text, -1.5}, []any{}}, map[string]any{text: map[string]any{text: []any{nil, true, map[string]any{}}}, text + "2": text}}
		compact, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got any
		block := blockYAML(escape(compact, escapeInYAML))
		if err := yaml.Unmarshal(block, &got); err != nil || !cmp.Equal(got, any(want)) {
			t.Errorf("%s\nreads as %#v, %v", block, got, err)
		}
	})
}
