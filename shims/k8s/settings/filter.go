package settings

import (
	"regexp"
	"slices"
	"strings"
)

// Patterns is a list of unanchored regular expressions, written with commas between them.
type Patterns []*regexp.Regexp

func compilePatterns(list string) (Patterns, error) {
	var patterns Patterns
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// Match reports whether any pattern matches name.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// Filter selects namespaces by name.
type Filter struct {
	// An empty Include selects all.
	Include, Exclude Patterns
}

// Selects reports whether a name is included and not excluded.
func (f Filter) Selects(name string) bool {
	return (len(f.Include) == 0 || f.Include.Match(name)) && !f.Exclude.Match(name)
}
