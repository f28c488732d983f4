package placement

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/access"
)

// Filter limits a rule to some users. The zero Filter passes everybody.
type Filter struct {
	// Deny passes those who do not match, in place of those who do.
	Deny          bool
	Users, Groups Names
}

func (f Filter) empty() bool { return f.Users.empty() && f.Groups.empty() }

func (f Filter) passes(user access.User) bool {
	matches := f.empty() || f.Users.match(user.Name) || slices.ContainsFunc(user.Groups, f.Groups.match)
	return matches != f.Deny
}

// Names matches the names in a list, or those in which an expression finds a match.
type Names struct {
	sorted     []string
	expression *regexp.Regexp
}

// IsExpression reports whether text has a character that marks it as a regular expression.
func IsExpression(text string) bool { return strings.ContainsAny(text, "^$*+?()[{}|") }

// NewNames reads a filter's list. Only the item of a one-item list can be an expression.
func NewNames(list []string) (Names, error) {
	if len(list) != 1 || !IsExpression(list[0]) {
		return Names{sorted: slices.Compact(slices.Sorted(slices.Values(list)))}, nil
	}
	expression, err := regexp.Compile(list[0])
	if err != nil {
		return Names{}, fmt.Errorf("%.80q is neither a name nor a regular expression: %w", list[0], err)
	}
	return Names{expression: expression}, nil
}

func (n Names) empty() bool { return n.expression == nil && len(n.sorted) == 0 }

func (n Names) match(name string) bool {
	if n.expression != nil {
		return n.expression.MatchString(name)
	}
	_, found := slices.BinarySearch(n.sorted, name)
	return found
}
