package placement

import (
	"fmt"
	"slices"
	"strings"
)

// cause is why a rule gave no queue.
type cause uint8

const (
	none cause = iota
	filtered
	lacking
	missing
	notCreated
	notLeaf
	denied
	draining
	reserved
	// The causes from here on end the search.
	illegal
	belowLeaf
	belowDraining
)

// miss is a cause with its particulars. It becomes text only if no rule gives a queue.
type miss struct {
	cause    cause
	inParent bool
	path     string
	source   Source // For lacking.
	err      error  // For illegal.
}

func (m miss) final() bool { return m.cause >= illegal }

func (m miss) text(user string) string {
	switch m.cause {
	case filtered:
		return fmt.Sprintf("the filter leaves out user %.80q", user)
	case lacking:
		return "the application " + m.source.lack()
	case missing:
		return m.path + " does not exist"
	case notCreated:
		return m.path + " does not exist, and the rule does not create queues"
	case notLeaf:
		return m.path + " is a parent queue"
	case denied:
		return fmt.Sprintf("user %.80q may not submit to %s", user, m.path)
	case draining:
		return m.path + " is draining"
	case reserved:
		return "nobody can submit to " + m.path
	case belowLeaf:
		return m.path + " is a leaf, so no queue can go below it"
	case belowDraining:
		return m.path + " is draining, so no queue can be created below it"
	default:
		return m.err.Error()
	}
}

// refusal has a miss for each rule that was tried, and then one for the default queue.
type refusal struct {
	rules  Rules
	user   string
	misses []miss
}

// refusal copies misses, which lets them stay on the stack of a call that succeeds.
func (rs Rules) refusal(request Request, misses []miss) error {
	return &refusal{rules: rs, user: request.User.Name, misses: slices.Clone(misses)}
}

func (r *refusal) Error() string {
	parts := make([]string, len(r.misses))
	for i, m := range r.misses {
		label := "default queue"
		if i < len(r.rules) {
			name, _ := r.rules[i].Source.describe()
			label = fmt.Sprintf("rule %d (%s)", i+1, name)
		}
		if m.inParent {
			label += ", in its parent rule"
		}
		parts[i] = label + ": " + m.text(r.user)
		if m.final() && i+1 < len(r.rules) {
			parts[i] += ", and later rules are not tried"
		}
	}
	return "no placement rule matched: " + strings.Join(parts, "; ")
}
