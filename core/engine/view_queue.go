package engine

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/resource"
)

// QueueView is a queue. Its amounts cover the queues below it.
type QueueView struct {
	Path, Parent            string
	Leaf, Managed, Draining bool
	Properties              config.Properties
	// Template is what a parent gives its dynamic children. Its percentages are of the two bases.
	Template               *config.Settings
	MaxBase, GuaranteeBase resource.Limit

	// Max is the sum of the nodes at root.
	Max, Guaranteed          resource.Limit
	MaxApplications          int
	Allocated, Pending, Held resource.Amount
	Waiting                  int
	Priority                 int32

	// Own and Counts are about the applications directly in the queue.
	Own    Tally
	Counts QueueCounts
	// Tally covers the queues below too. [SumUp] fills it in.
	Tally
}

// Tally sums up applications.
type Tally struct {
	States StateCounts
	Placed int
	// Preempting is what pods that are being evicted still use.
	Preempting resource.Amount
	// Gathering are those that count as running because room is held for them.
	Gathering []string
}

// Applications returns how many there are.
func (t *Tally) Applications() (n int) {
	for _, count := range t.States {
		n += count
	}
	return n
}

func (t *Tally) add(other *Tally) {
	for state, count := range other.States {
		t.States[state] += count
	}
	t.Placed += other.Placed
	t.Preempting.Add(other.Preempting)
	t.Gathering = append(t.Gathering, other.Gathering...)
}

// SumUp fills in the tallies of what [Engine.ViewQueues] yielded. It needs no engine.
func SumUp(views []*QueueView) {
	byPath := make(map[string]*QueueView, len(views))
	for _, v := range views {
		byPath[v.Path] = v
	}
	for _, v := range slices.Backward(views) {
		v.add(&v.Own)
		if parent := byPath[v.Parent]; parent != nil {
			parent.add(&v.Tally)
		}
	}
}

// HasQueue reports whether there is a queue at path.
func (e *Engine) HasQueue(path string) bool { return e.queues[path] != nil }

// ViewQueues yields the queue at path, if there is one, with those above and below it, parents first.
func (e *Engine) ViewQueues(path string) iter.Seq[*QueueView] {
	return func(yield func(*QueueView) bool) {
		top := e.queues[path]
		if top == nil {
			return
		}
		queues := slices.Clone(top.lineage[:len(top.lineage)-1])
		top.walk(func(q *queue) { queues = append(queues, q) })
		for _, q := range queues {
			if e.refresh(); e.queues[q.path] == q && !yield(e.viewQueue(q)) {
				return
			}
		}
	}
}

func (e *Engine) viewQueue(q *queue) *QueueView {
	v := &QueueView{
		Path: q.path, Leaf: !q.isParent, Managed: q.origin != dynamic, Draining: q.isDraining(), Properties: q.properties,
		MaxBase: q.maxBase, GuaranteeBase: q.guaranteeBase, Max: q.max, Guaranteed: q.guaranteed, MaxApplications: q.maxApps,
		Allocated: q.allocated(), Pending: slices.Clone(q.pending), Held: slices.Clone(q.held),
		Waiting: q.pendingAsks, Priority: q.priority(), Counts: q.counts,
	}
	if q.parent == nil {
		v.Max = q.shareBase
	} else {
		v.Parent = q.parent.path
	}
	if q.isParent {
		v.Template = q.template
	}
	v.Own.States, v.Own.Placed = q.totals.states, q.totals.placed
	if q.totals.gathering == 0 && q.departing.IsZero() {
		return v
	}
	for _, app := range q.apps {
		if v.Own.Preempting.Add(app.preempting); app.isGathering() {
			v.Own.Gathering = append(v.Own.Gathering, app.ID)
		}
	}
	return v
}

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
func (e *Engine) ListOwners(groups bool) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		seen := map[string]bool{}
		for _, q := range e.queues {
			var names []string
			q.eachAccount(groups, func(name string, _ allowance, _ *usage) {
				if !seen[name] {
					seen[name], names = true, append(names, name)
				}
			})
			if !yield(names) {
				return
			}
		}
	}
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
	owner := WaitsForUserLimit
	if groups {
		owner = WaitsForGroupLimit
	}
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
