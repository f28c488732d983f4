package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Source is what sets one kind of rule apart: where the name of the queue comes from.
type Source interface {
	// target returns false if the request lacks what the source reads.
	target(Request) (target, bool)
	// lack completes "the application ..." for a request that has no target.
	lack() string
	// describe returns the rule's name and its own parameters, in a new map.
	describe() (name string, parameters map[string]string)
}

var sources = map[string]func(value string) (Source, error){
	"fixed":    newFixed,
	"provided": func(string) (Source, error) { return provided{}, nil },
	"tag":      newTag,
	"user":     func(string) (Source, error) { return userName{}, nil },
}

// RuleNames returns the kinds of rule, in order.
func RuleNames() []string { return slices.Sorted(maps.Keys(sources)) }

// NewSource returns the source for a rule's name, in any case, and its value.
func NewSource(name, value string) (Source, error) {
	create, ok := sources[strings.ToLower(name)]
	if !ok {
		return nil, fmt.Errorf("there is no rule named %.80q", name)
	}
	return create(value)
}
