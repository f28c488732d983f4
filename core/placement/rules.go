package placement

import (
	"strings"

	"github.com/allot-scheduler/allot/core/access"
)

// Rule gives a queue for some applications.
type Rule struct {
	Source Source
	// Create lets the rule name a queue that does not exist yet.
	Create bool
	Filter Filter
	// Parent gives the queue below which this rule's name goes. Without it, that is root.
	Parent *Rule
}

// Rules are a partition's rules, in order. No rules act as one provided rule that creates nothing.
type Rules []Rule

var implicitRules = Rules{{Source: provided{}}}

func (rs Rules) orImplicit() Rules {
	if len(rs) == 0 {
		return implicitRules
	}
	return rs
}

// Place returns the path, in lower case, of a leaf that the user may submit to. The leaf exists, or
// the caller may create it with the parents that it lacks. The error says why each rule gave none.
func (rs Rules) Place(request Request, tree Tree) (string, error) {
	misses := make([]miss, 0, 4)
	rules := rs.orImplicit()
	for i := range rules {
		path, m := rules[i].path(request, tree)
		if m.cause == none {
			m = admit(path, request.User, tree)
		}
		if m.cause == none {
			return path, nil
		}
		misses = append(misses, m)
		if m.final() {
			return "", rules.refusal(request, misses)
		}
	}
	fallback := miss{cause: missing, path: DefaultQueue}
	if _, exists := tree.Queue(DefaultQueue); exists {
		fallback = admit(DefaultQueue, request.User, tree)
	}
	if fallback.cause == none {
		return DefaultQueue, nil
	}
	return "", rules.refusal(request, append(misses, fallback))
}

// path returns the queue that the rule names, whether or not it can take the application.
func (r *Rule) path(request Request, tree Tree) (string, miss) {
	if !r.Filter.passes(request.User) {
		return "", miss{cause: filtered}
	}
	target, ok := r.Source.target(request)
	if !ok {
		return "", miss{cause: lacking, source: r.Source}
	}
	path := target.path
	if err := checkNames(path); err != nil {
		return "", miss{cause: illegal, err: err}
	}
	if !target.full {
		parent, m := r.parentPath(request, tree)
		if m.cause != none {
			return "", m
		}
		path = parent + "." + path
	}
	if err := checkDepth(path); err != nil {
		return "", miss{cause: illegal, err: err}
	}
	path = strings.ToLower(path)
	if !r.Create {
		if _, exists := tree.Queue(path); !exists {
			return "", miss{cause: notCreated, path: path}
		}
	}
	return path, miss{}
}

func (r *Rule) parentPath(request Request, tree Tree) (string, miss) {
	if r.Parent == nil {
		return Root, miss{}
	}
	path, m := r.Parent.path(request, tree)
	if m.cause != none {
		m.inParent = true
		return "", m
	}
	if queue, exists := tree.Queue(path); exists && queue.Leaf {
		return "", miss{cause: belowLeaf, path: path}
	}
	return path, miss{}
}

// admit checks that the queue at path, once created if need be, can take an application of user's.
func admit(path string, user access.User, tree Tree) miss {
	if within(path, RecoveryQueue) {
		return miss{cause: reserved, path: RecoveryQueue}
	}
	nearest := path
	queue, exists := tree.Queue(nearest)
	for !exists && nearest != Root {
		nearest = nearest[:strings.LastIndexByte(nearest, '.')]
		queue, exists = tree.Queue(nearest)
	}
	m, create := miss{path: nearest}, nearest != path
	switch {
	case !create && !queue.Leaf:
		m.cause = notLeaf
	case !tree.MaySubmit(nearest, user):
		m.cause = denied
	case create && queue.Leaf:
		m.cause = belowLeaf
	case create && queue.Draining:
		m.cause = belowDraining
	case queue.Draining:
		m.cause = draining
	}
	return m
}
