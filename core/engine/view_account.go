package engine

import (
	"iter"

	"github.com/allot-scheduler/allot/core/resource"
)

// Owners picks users or groups.
type Owners struct {
	Groups bool
	Names  map[string]bool
}

// AccountView is what a user or group uses, and may use, in a queue and below it.
type AccountView struct {
	Name, Queue     string
	Used            resource.Amount
	Max             resource.Limit
	MaxApplications int
	// Running are the owner's applications directly in the queue that count against MaxApplications.
	Running []Charged
}

// Charged is an application with the group that it is charged to, if any.
type Charged struct{ ID, Group string }

// ListOwners yields the name of each user, or each group, that has an application or is named in a limit.
func (e *Engine) ListOwners(groups bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		owner, named := ownerKind(groups), map[accountKey]bool{}
		for _, q := range e.queues {
			for key := range q.allowances {
				if key.owner == owner && key.name != wildcard {
					named[key] = true
				}
			}
		}
		// Whoever has an account anywhere has one in root.
		for key := range e.root.accounts {
			if key.owner == owner && !named[key] && !yield(key.name) {
				return
			}
		}
		for key := range named {
			if !yield(key.name) {
				return
			}
		}
	}
}

func ownerKind(groups bool) ReasonKind {
	if groups {
		return WaitsForGroupLimit
	}
	return WaitsForUserLimit
}

// ViewAccounts yields, queue by queue, an account for each owner that has an application
// there or is named in a limit.
func (e *Engine) ViewAccounts(which Owners) iter.Seq[[]*AccountView] {
	return func(yield func([]*AccountView) bool) {
		for _, q := range e.queues {
			if !yield(q.viewAccounts(which)) {
				return
			}
		}
	}
}

// eachAccount visits the accounts in q, and then the limits that have none.
func (q *queue) eachAccount(groups bool, visit func(name string, given allowance, use *usage)) {
	owner := ownerKind(groups)
	for key, a := range q.accounts {
		if key.owner == owner {
			visit(key.name, a.allowance, &a.usage)
		}
	}
	for key, given := range q.allowances {
		if key.owner == owner && key.name != wildcard && q.accounts[key] == nil {
			visit(key.name, given, &usage{})
		}
	}
}

func (q *queue) viewAccounts(which Owners) (views []*AccountView) {
	byName := map[string]*AccountView{}
	q.eachAccount(which.Groups, func(name string, given allowance, use *usage) {
		if which.Names[name] {
			v := &AccountView{Name: name, Queue: q.path, Used: use.allocated(), Max: given.max, MaxApplications: given.maxApps}
			byName[name], views = v, append(views, v)
		}
	})
	if len(views) == 0 {
		return nil
	}
	for _, app := range q.apps {
		name := app.User.Name
		if which.Groups {
			name = app.group
		}
		if v := byName[name]; v != nil && app.admitted {
			v.Running = append(v.Running, Charged{app.ID, app.group})
		}
	}
	return views
}
