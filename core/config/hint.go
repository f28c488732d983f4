package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// closest returns the candidate that word is most likely a slip for: one that is a few edits away
// or, failing that, starts alike.
func closest(word string, candidates []string) (best string, found bool) {
	const alikePrefix = 5
	word = strings.ToLower(clip(word, 80))
	least := 0
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(word, candidate)
		prefix := min(len(word), len(candidate), alikePrefix)
		alike := distance <= max(len(candidate)/3, 2) && distance < len(word) || prefix >= 3 && word[:prefix] == candidate[:prefix]
		if alike && (!found || distance < least) {
			best, least, found = candidate, distance, true
		}
	}
	return best, found
}

// suggest ends a message about a word that is none of the candidates.
func suggest(word string, candidates []string) string {
	if best, found := closest(word, candidates); found {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return "; use one of " + strings.Join(candidates, ", ")
}

// later is text that is worked out only for a finding that is listed, because suggestions are dear.
type later func() string

func (l later) String() string { return l() }

// keyHint ends a message about a key that the struct t lacks. It may be right, but in the wrong place.
func keyHint(key string, t reflect.Type) string {
	if _, miscased := schema[t][strings.ToLower(key)]; miscased {
		return suggest(key, keysOf(t))
	}
	if _, known := properties[key]; known && hasKey(t, "properties") {
		return `; it belongs under "properties"`
	}
	for _, outer := range keysOf(t) {
		if key != "type" && hasKey(t.Field(schema[t][outer]).Type, key) {
			return fmt.Sprintf("; it belongs under %q", outer)
		}
	}
	if _, slip := closest(key, keysOf(t)); !slip {
		switch {
		case hasKey(reflect.TypeFor[QueueEntry](), key):
			return "; it belongs to a queue, so check the indentation"
		case hasKey(reflect.TypeFor[PartitionEntry](), key):
			return "; it belongs to a partition, so check the indentation"
		}
	}
	return suggest(key, keysOf(t))
}

func hasKey(t reflect.Type, key string) bool {
	_, ok := schema[t][key]
	return ok
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct:
		return "a mapping with keys from " + strings.Join(keysOf(t), ", ")
	case reflect.Map:
		return "a mapping"
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.Uint64:
		return "a whole number, 0 or more"
	case reflect.Float64:
		return "a number"
	default:
		return "a single value"
	}
}

func describeNode(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return fmt.Sprintf("%.80q", node.Value)
	}
}

// clip makes the file's text fit for a message: short, and on one line.
func clip(text string, length int) string {
	if len(text) <= length && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' }) {
		return text
	}
	quoted := fmt.Sprintf("%.*q", length, text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}
