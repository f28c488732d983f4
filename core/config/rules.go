package config

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/placement"
)

func (s scope) rules(entries []RuleEntry, root *node) placement.Rules {
	var rules placement.Rules
	for i := range entries {
		entry, before := &entries[i], len(s.errors.found)
		rule := s.rule(entry)
		if len(s.errors.found) == before && before < maxProblems {
			s.at(entry).checkRoute(entry, rule, root)
		}
		rules = append(rules, *rule)
	}
	return rules
}

func (s scope) rule(entry *RuleEntry) *placement.Rule {
	s = s.at(entry)
	name := strings.ToLower(entry.Name)
	source, err := placement.NewSource(name, entry.Value)
	_, full := placement.Fixed(source)
	switch {
	case !slices.Contains(placement.RuleNames(), name):
		s.at(&entry.Name).errorf("%v%s", err, later(func() string { return suggest(name, placement.RuleNames()) }))
	case err != nil:
		s.at(&entry.Value).errorf("%v", err)
	case full && entry.Parent != nil:
		s.at(&entry.Value).errorf("%.80q is a full path, so the rule cannot have a parent rule", entry.Value)
	case entry.Value != "" && (name == "provided" || name == "user"):
		s.at(&entry.Value).warnf("a %s rule makes no use of a value", name)
	}
	rule := &placement.Rule{Source: source, Create: entry.Create, Filter: s.filter(&entry.Filter)}
	if entry.Parent != nil {
		rule.Parent = s.rule(entry.Parent)
	}
	s.noteRule(entry, rule)
	return rule
}

func (s scope) filter(entry *FilterEntry) placement.Filter {
	filter := placement.Filter{
		Deny:   strings.EqualFold(entry.Type, "deny"),
		Users:  s.filterNames(entry.Users),
		Groups: s.filterNames(entry.Groups),
	}
	if err := oneOf(entry.Type, "allow", "deny"); err != nil && entry.Type != "" {
		s.at(&entry.Type).errorf("the filter type %.80q %v", entry.Type, err)
	}
	if filter.Deny && len(entry.Users)+len(entry.Groups) == 0 {
		s.at(&entry.Type).warnf("a deny filter with no users or groups denies everybody, so the rule never matches")
	}
	return filter
}

func (s scope) filterNames(list []string) placement.Names {
	if len(list) == 1 && placement.IsExpression(list[0]) && !s.at(&list[0]).affordsExpression(list[0]) {
		return placement.Names{}
	}
	names, err := placement.NewNames(list)
	for i, name := range list {
		switch s := s.at(&list[i]); {
		case err != nil:
			s.errorf("%s", clip(err.Error(), 300))
		case access.ValidName(name):
		case len(list) > 1:
			s.warnf("%.80q matches only exactly that name; a regular expression must be the only item of its list", name)
		case !placement.IsExpression(name):
			s.errorf("%.80q is neither a name nor a regular expression", name)
		}
	}
	return names
}

// maxExpressionSize bounds all of a file's regular expressions together, in characters once their
// repetitions are written out. A few characters such as a{1000} compile to a great deal.
const maxExpressionSize = 1_000_000

func (s scope) affordsExpression(text string) bool {
	if s.expressionSize > maxExpressionSize {
		return false
	}
	size := len(text)
	if size <= maxExpressionSize {
		if expression, err := syntax.Parse(text, syntax.Perl); err == nil {
			size = max(size, writtenOutSize(expression))
		}
	}
	if s.expressionSize += size; s.expressionSize > maxExpressionSize {
		s.errorf("with their repetitions written out, the file's regular expressions pass the limit of %d characters", maxExpressionSize)
	}
	return s.expressionSize <= maxExpressionSize
}

func writtenOutSize(expression *syntax.Regexp) int {
	size := max(len(expression.Rune), 1)
	for _, part := range expression.Sub {
		size += writtenOutSize(part)
	}
	return size * max(expression.Min, expression.Max, 1)
}

// route is the part of a rule's result that is the same for every application.
type route struct {
	// path comes from the fixed rules at the head of the chain of parents. It is empty if there are none.
	path string
	// continues is true if rules of other kinds put more names below the path.
	continues bool
	create    bool
}

func routeOf(rule *placement.Rule) route {
	r := route{path: placement.Root}
	if rule.Parent != nil {
		r = routeOf(rule.Parent)
	}
	r.create = rule.Create
	switch path, full := placement.Fixed(rule.Source); {
	case path == "" && rule.Parent == nil:
		r.path, r.continues = "", true
	case path == "" || r.continues:
		r.continues = true
	case full:
		r.path = path
	default:
		r.path += "." + path
	}
	return r
}

// checkRoute finds the rule that can never give a queue. That refuses the file only if it does so
// in YuniKorn too, whose test is looser in some ways and stricter in others.
func (s scope) checkRoute(entry *RuleEntry, rule *placement.Rule, root *node) {
	fault, refusal := routeOf(rule).fault(root), yunikornRouteFault(entry, root)
	switch {
	case fault != "" && refusal != "":
		s.errorf("the rule can never give a queue: %s", fault)
	case fault != "":
		s.warnf("the rule can never give a queue: %s", fault)
	case refusal != "":
		s.refusef("%s", refusal)
	}
	for parent := rule.Parent; parent != nil && fault == ""; parent = parent.Parent {
		r := routeOf(parent)
		if _, exists := root.nearest(r.path); !r.continues && !r.create && !exists {
			s.warnf(`the rule gives no queue while %s does not exist; its parent rule needs a "create: true" of its own`, r.path)
		}
	}
}

func (r route) fault(root *node) string {
	if r.path == "" {
		return ""
	}
	switch n, exists := root.nearest(r.path); {
	case !n.Parent && (!exists || r.continues):
		return fmt.Sprintf(`%s is a leaf, so no queue can go below it unless it has "parent: true"`, n.Path)
	case !exists && !r.create:
		return fmt.Sprintf(`%s is not in the file, and the rule lacks "create: true"`, r.path)
	case exists && n.Parent && !r.continues:
		return n.Path + " is a parent queue"
	}
	return ""
}

// nearest returns the queue at path or, if the file has none, its nearest ancestor that the file has.
func (n *node) nearest(path string) (found *node, exists bool) {
	for _, name := range strings.Split(path, ".")[1:] {
		child, ok := n.byName[name]
		if !ok {
			return n, false
		}
		n = child
	}
	return n, true
}
