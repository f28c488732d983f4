package settings

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation"
)

// reader converts values one by one, and gathers the errors so that all are reported at once.
type reader struct {
	values Values
	seen   map[string]bool
	errors []error
}

func (r *reader) keys() []string {
	return slices.Sorted(maps.Keys(r.values))
}

func (r *reader) fail(key, problem string) {
	r.errors = append(r.errors, fmt.Errorf("%s: %.80q %s", key, r.text(key, ""), problem))
}

// text drops the white space and byte order mark that come with a value made from a file.
func (r *reader) text(key, fallback string) string {
	r.seen[key] = true
	if text := strings.TrimSpace(strings.TrimPrefix(r.values[key], "\ufeff")); text != "" {
		return text
	}
	return fallback
}

// read converts the value of key, or returns fallback if there is none.
func read[T any](r *reader, key string, fallback T, want string, parse func(string) (T, bool)) T {
	text := r.text(key, "")
	if text == "" {
		return fallback
	}
	value, ok := parse(text)
	if !ok {
		r.fail(key, "is not "+want)
		return fallback
	}
	return value
}

func (r *reader) boolean(key string, fallback bool) bool {
	return read(r, key, fallback, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

func (r *reader) integer(key string, fallback, least, most int64) int64 {
	return read(r, key, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int64, bool) {
		value, err := strconv.ParseInt(text, 10, 64)
		return value, err == nil && least <= value && value <= most
	})
}

// optionalID reads a user or group ID, where 0 means none.
func (r *reader) optionalID(key string) *int64 {
	if id := r.integer(key, 0, 0, math.MaxInt32); id != 0 {
		return &id
	}
	return nil
}

func (r *reader) duration(key string, fallback time.Duration) time.Duration {
	return read(r, key, fallback, "a duration above zero, such as 30s or 10m", func(text string) (time.Duration, bool) {
		value, err := time.ParseDuration(text)
		return value, err == nil && value > 0
	})
}

func (r *reader) checked(key, fallback string, check func(string) []string) string {
	text := r.text(key, "")
	if text == "" {
		return fallback
	}
	if problems := check(text); len(problems) > 0 {
		r.fail(key, "is not valid: "+problems[0])
		return fallback
	}
	return text
}

func (r *reader) labelKey(key, fallback string) string {
	return r.checked(key, fallback, validation.IsQualifiedName)
}

// patterns differs from the other readers in that a key that is there but empty is an empty list.
func (r *reader) patterns(key, fallback string) Patterns {
	patterns, err := compilePatterns(r.text(key, ""))
	if err != nil {
		r.fail(key, "is not a list of regular expressions: "+err.Error())
	}
	if _, set := r.values[key]; !set || err != nil {
		patterns, _ = compilePatterns(fallback)
	}
	return patterns
}

// suggestion offers the setting that key is a slip of the finger away from.
func (r *reader) suggestion(key string) string {
	for _, known := range slices.Sorted(maps.Keys(r.seen)) {
		if levenshtein.ComputeDistance(strings.ToLower(known), strings.ToLower(key)) <= 2 {
			return "; did you mean " + known + "?"
		}
	}
	return ""
}
