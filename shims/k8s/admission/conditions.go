package admission

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// This file writes the hooks' match conditions, in CEL, which the API server evaluates itself.

// scope is the managed namespaces: those that a filter selects, and the exceptions that
// annotations make.
type scope struct {
	filter         settings.Filter
	added, removed []string
}

// maxExceptions keeps an expression within the API server's limit of 100,000 characters. A
// namespace beyond it is still reviewed rightly, but has the filter's failure policy.
const maxExceptions = 600

// cel returns the scope as a condition. Both CEL and the filters use RE2.
func (s scope) cel() string {
	matches := func(patterns settings.Patterns) string {
		return celAny(patterns, func(pattern *regexp.Regexp) string {
			return "request.namespace.matches(" + strconv.Quote(pattern.String()) + ")"
		})
	}
	included := "true"
	if len(s.filter.Include) > 0 {
		included = matches(s.filter.Include)
	}
	exceptions := func(names []string) string { return celNamespaceIn(names[:min(len(names), maxExceptions)]) }
	return fmt.Sprintf("%s || %s && !%s && !%s", exceptions(s.added), included, matches(s.filter.Exclude), exceptions(s.removed))
}

// celTemplate returns the target's template in "object" or "oldObject", as an optional value.
func (t target) celTemplate(object string) string {
	return strings.Join(append([]string{object}, t.path...), ".?")
}

// celEntry returns a label or an annotation of the template, or "".
func (t target) celEntry(object, field, key string) string {
	return fmt.Sprintf(`%s.?metadata.?%s[?%q].orValue("")`, t.celTemplate(object), field, key)
}

func (t target) celRelevant() string {
	changed := t.celTemplate("object") + " != " + t.celTemplate("oldObject")
	if t.isPod() {
		changed = celAny(guardedAnnotations, func(key string) string {
			return t.celEntry("object", "annotations", key) + " != " + t.celEntry("oldObject", "annotations", key)
		})
	}
	return `request.operation == "CREATE" || ` + changed
}

func (t target) celGuarded() string {
	has := func(object string) string {
		return celAny(guardedAnnotations, func(key string) string { return t.celEntry(object, "annotations", key) + ` != ""` })
	}
	return has("object") + ` || request.operation == "UPDATE" && ` + has("oldObject")
}

func (t target) celOwn() string {
	return celAny(slices.Sorted(maps.Keys(ownLabels)), func(key string) string {
		return t.celEntry("object", "labels", key) + " == " + strconv.Quote(ownLabels[key])
	})
}

func celAny[T any](items []T, condition func(T) string) string {
	if len(items) == 0 {
		return "(false)"
	}
	conditions := make([]string, len(items))
	for i, item := range items {
		conditions[i] = condition(item)
	}
	return "(" + strings.Join(conditions, " || ") + ")"
}

func celNamespaceIn(names []string) string {
	return "(request.namespace in " + celList(names) + ")"
}

func celList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
