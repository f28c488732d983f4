package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/resource"
)

// reason fills in the figures behind a verdict on l.
func (r *review) reason(l *line, v verdict) Reason {
	why := Reason{Kind: v.kind, NeedsNodes: v.needsNodes}
	switch {
	case v.account != nil:
		why.Limit = r.describeLimit(l, v)
	case v.kind == WaitsForNodes && l.holder != nil:
		why.Nodes = r.describeNodes(l)
	case v.kind == WaitsForNodes:
		if why.Nodes = r.censuses[l.need]; why.Nodes == nil {
			why.Nodes = r.describeNodes(l)
			r.censuses[l.need] = why.Nodes
		}
	case v.kind == WaitsForGang:
		why.Detail = l.gang.holdUp()
	}
	return why
}

func (r *review) describeLimit(l *line, v verdict) *LimitReason {
	a := v.account
	limit := &LimitReason{Queue: a.queue.path}
	switch a.owner {
	case WaitsForUserLimit:
		limit.User = a.name
	case WaitsForGroupLimit:
		limit.Group = a.name
	default:
	}
	if v.kind == WaitsForApplicationSlot {
		limit.MaxApplications = a.maxApps
		return limit
	}
	used, size := slices.Clone(a.used), l.need.size
	if l.holder != nil {
		used = r.usedAbove(l.holder, a, now)
	} else if d := r.demands[a]; d != nil && a.max.Admits(used, size) {
		used.Add(d.size)
		limit.CountsThoseAhead = true
	}
	for i, bound := range a.max.All {
		if need := size.At(i); need > 0 && need > bound-used.At(i) {
			limit.Lacks = append(limit.Lacks, Lack{Resource: r.names.List()[i], Need: need, Used: used.At(i), Max: bound})
		}
	}
	return limit
}

// describeNodes counts the nodes by what rules each out for the first member of l that finds none.
func (r *review) describeNodes(l *line) *NodesReason {
	t := r.try()
	defer t.rollBack()
	members, census := l.members(), &NodesReason{}
	stuck := members[0]
	if l.holder == nil || l.holder.claim() != startedGang {
		fitted := min(len(r.fit(t, l)), len(members)-1)
		if stuck = members[fitted]; l.gang != nil {
			census.Fitted, census.Members = fitted, len(members)
		}
	}
	// Few causes occur, and mostly in runs, so a list beats a map.
	for h := range r.presentHosts {
		cause := r.causeAgainst(stuck.kind, h)
		i := slices.IndexFunc(census.Causes, func(c NodeCause) bool {
			return c.Resource == cause.Resource && c.Constraint == cause.Constraint
		})
		if i < 0 {
			i, census.Causes = len(census.Causes), append(census.Causes, cause)
		}
		census.Causes[i].Nodes++
		census.Causes[i].Freeable = census.Causes[i].Freeable || cause.Freeable
		census.Total++
	}
	r.spent += costOfSite*time.Duration(census.Total) + costOfLine*time.Duration(len(members))
	census.Causes = slices.DeleteFunc(census.Causes, func(c NodeCause) bool { return c.Resource == "" && c.Constraint == "" })
	slices.SortFunc(census.Causes, func(a, b NodeCause) int {
		return cmp.Or(cmp.Compare(b.Nodes, a.Nodes), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Constraint, b.Constraint))
	})
	return census
}

// causeAgainst returns the first thing that keeps k off h. It is empty if [host.takes] holds.
func (e *Engine) causeAgainst(k *kind, h *host) NodeCause {
	if exclusion := k.exclusion(h); exclusion != "" {
		return NodeCause{Constraint: exclusion}
	}
	if cause := k.profile.Check(&h.Host); cause != constraint.Met {
		return NodeCause{Constraint: cause.String()}
	}
	if i, short := scarcest(k.size, h.Free); short {
		return NodeCause{Resource: e.names.List()[i], Freeable: h.Capacity.At(i) >= k.size[i]}
	}
	return NodeCause{}
}

// scarcest returns the last resource in which room falls short of size. The last, because a
// device that a node lacks says more than the processors that it lacks too.
func scarcest(size, room resource.Amount) (int, bool) {
	for i, v := range slices.Backward(size) {
		if v > 0 && v > room.At(i) {
			return i, true
		}
	}
	return 0, false
}
