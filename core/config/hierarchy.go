package config

import (
	"iter"
	"maps"
	"math"

	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/resource"
)

// checkHierarchy compares quotas and limits up and down the tree, twice. The amounts as written
// must agree, as they must for YuniKorn. A conflict that shows only once cpu counts as vcore, or
// once percentages are worked out, gets a warning: the engine lets the tighter value bind.
func (b *builder) checkHierarchy(s scope, root *node) {
	before := len(s.errors.found)
	hierarchy{scope: s}.check(root, ancestry{})
	if len(s.errors.found) == before && b.differsInEffect {
		capacity := b.partition.Capacity
		hierarchy{scope: s, effective: true}.check(root, ancestry{maxBase: capacity, guaranteeBase: capacity})
	}
}

// hierarchy is one pass over the tree.
type hierarchy struct {
	scope
	// effective chooses the amounts that the engine will use, over those that were written.
	effective bool
}

// ancestry is what the queues above bring to bear on a queue.
type ancestry struct {
	// max is the tightest of each resource, and setBy the queue that sets it.
	max   resource.Named
	setBy map[string]string
	// The amounts that percentages are shares of, where they do not depend on the nodes.
	maxBase, guaranteeBase resource.Named
	users, groups          *allowances
}

func (h hierarchy) conflictf(at place, format string, args ...any) {
	if h.effective {
		h.at(at).warnf(format, args...)
	} else {
		h.at(at).errorf(format, args...)
	}
}

// check returns what the queue takes of its parent's guarantee.
func (h hierarchy) check(n *node, above ancestry) resource.Named {
	h.scope = h.in(n.entry)
	guaranteed, maximum := n.writtenGuaranteed.absolute(), n.writtenMax.absolute()
	if h.effective {
		guaranteed, maximum = n.Guaranteed.resolve(above.guaranteeBase), n.Max.resolve(above.maxBase)
	} else {
		h.checkShares(n)
	}
	h.checkQuotas(&n.entry.Resources, guaranteed, maximum, above)
	if !n.Parent && len(n.Limits) == 0 {
		return guaranteed
	}
	below := above.under(n, guaranteed, maximum)
	below.users, below.groups = h.checkLimits(n, maximum, above)
	if h.effective && n.Template != nil {
		t := n.Template
		h.checkQuotas(&n.entry.ChildTemplate.Resources, t.Guaranteed.resolve(below.guaranteeBase), t.Max.resolve(below.maxBase), below)
	}
	sum := resource.Named{}
	for _, child := range n.children {
		for name, amount := range h.check(child, below) {
			sum[name] += min(amount, math.MaxInt64-sum[name])
		}
	}
	for e := range excesses(sum, guaranteed) {
		h.conflictf(mapKey{&n.entry.Resources.Guaranteed, e.name},
			"the children's guarantees of %s add up to %s, more than the queue's own %s", e.label, e.amount, e.bound)
	}
	for e := range excesses(sum, below.max) {
		h.conflictf(mapKey{&n.entry.Resources.Max, e.name},
			"the children's guarantees of %s add up to %s, more than the max of %s on %s", e.label, e.amount, e.bound, below.setBy[e.name])
	}
	if isZero(guaranteed) {
		return sum
	}
	return guaranteed
}

func (h hierarchy) checkQuotas(entry *ResourcesEntry, guaranteed, maximum resource.Named, above ancestry) {
	for e := range excesses(guaranteed, maximum) {
		h.conflictf(mapKey{&entry.Guaranteed, e.name}, "the guarantee of %s is %s, more than the max of %s", e.label, e.amount, e.bound)
	}
	for e := range excesses(maximum, above.max) {
		h.conflictf(mapKey{&entry.Max, e.name}, "the max of %s is %s, more than the %s of %s", e.label, e.amount, e.bound, above.setBy[e.name])
	}
}

// checkShares finds the percentages that conflict on a cluster of any size.
func (h hierarchy) checkShares(n *node) {
	sum := resource.Named{}
	for _, child := range n.children {
		for name, guarantee := range child.Guaranteed {
			if !guarantee.Relative {
				continue
			}
			s := h.in(child.entry).at(mapKey{&child.entry.Resources.Guaranteed, name})
			before := sum[name]
			if sum[name] += guarantee.Value; before <= Whole && sum[name] > Whole {
				s.errorf("with this one, the guarantees of %s below %s add up to %s", clip(name, 80), n.Path, formatShare(sum[name]))
			}
			// Only right below root are the two sure to be shares of the same amount.
			if maximum := child.Max[name]; n.parent == nil && maximum.Relative && guarantee.Value > maximum.Value {
				s.errorf("the guarantee of %s is %s, more than the max of %s", clip(name, 80), formatShare(guarantee.Value), formatShare(maximum.Value))
			}
		}
	}
}

// under returns the ancestry of n's children, but for the limits.
func (a ancestry) under(n *node, guaranteed, maximum resource.Named) ancestry {
	if len(maximum) > 0 {
		a.max, a.setBy = tightest(a.max, maximum), maps.Collect(maps.All(a.setBy))
		for name, amount := range maximum {
			if a.max[name] == amount {
				a.setBy[name] = n.Path
			}
		}
	}
	a.maxBase = rebase(a.maxBase, n.Max, a.max)
	a.guaranteeBase = rebase(a.guaranteeBase, n.Guaranteed, guaranteed)
	return a
}

// rebase gives each resource that has a quota its amount, or forgets it if that is not known.
func rebase(base resource.Named, quotas Quotas, amounts resource.Named) resource.Named {
	if len(quotas) == 0 {
		return base
	}
	next := maps.Collect(maps.All(base))
	for name, quota := range quotas {
		_, baseKnown := base[name]
		if amount, known := amounts[name]; known && (baseKnown || !quota.Relative) {
			next[name] = amount
		} else {
			delete(next, name)
		}
	}
	return next
}

// allowances are the limits of users, or of groups, on one queue and those above it.
type allowances struct {
	byName map[string]allowance
	above  *allowances
}

type allowance struct {
	name, queue  string
	resources    resource.Named
	applications uint64
}

func (a *allowances) find(name string) (allowance, bool) {
	for ; a != nil; a = a.above {
		if found, ok := a.byName[name]; ok {
			return found, true
		}
	}
	return allowance{}, false
}

func (h hierarchy) checkLimits(n *node, maximum resource.Named, above ancestry) (users, groups *allowances) {
	if len(n.Limits) == 0 {
		return above.users, above.groups
	}
	users = &allowances{map[string]allowance{}, above.users}
	groups = &allowances{map[string]allowance{}, above.groups}
	for i, amounts := range n.writtenLimits {
		entry := &n.entry.Limits[i]
		h.scope = h.at(entry)
		if h.effective {
			amounts = n.Limits[i].MaxResources
		}
		for e := range excesses(amounts, maximum) {
			h.conflictf(mapKey{&entry.MaxResources, e.name}, "the limit of %s is %s, more than the queue's max of %s", e.label, e.amount, e.bound)
		}
		for _, name := range entry.Users {
			h.allow(users, "user", entry, allowance{name, n.Path, amounts, entry.MaxApplications})
		}
		for _, name := range entry.Groups {
			h.allow(groups, "group", entry, allowance{name, n.Path, amounts, entry.MaxApplications})
		}
	}
	return users, groups
}

// allow adds own, once it has compared it with what the queues above give that name, or else "*".
func (h hierarchy) allow(all *allowances, kind string, entry *LimitEntry, own allowance) {
	outer, named := all.above.find(own.name)
	if !named {
		outer, _ = all.above.find(access.Wildcard)
	}
	for e := range excesses(own.resources, outer.resources) {
		h.conflictf(mapKey{&entry.MaxResources, e.name}, "%s %.80q gets %s of %s, more than the %s that %s gives %.80q",
			kind, own.name, e.amount, e.label, e.bound, outer.queue, outer.name)
	}
	if outer.applications != 0 && (own.applications == 0 || own.applications > outer.applications) {
		h.conflictf(&entry.MaxApplications, "%s %.80q needs a maxapplications of at most %d, which %s gives %.80q",
			kind, own.name, outer.applications, outer.queue, outer.name)
	}
	if named {
		own.resources = tightest(outer.resources, own.resources)
	}
	all.byName[own.name] = own
}

// excess is a resource of which there is more than its bound, in words.
type excess struct{ name, label, amount, bound string }

// excesses skips the resources that bounds leaves out.
func excesses(amounts, bounds resource.Named) iter.Seq[excess] {
	return func(yield func(excess) bool) {
		if len(bounds) == 0 {
			return
		}
		for name, amount := range amounts {
			if bound, ok := bounds[name]; ok && amount > bound &&
				!yield(excess{name, clip(name, 80), quantity.Format(name, amount), quantity.Format(name, bound)}) {
				return
			}
		}
	}
}

func tightest(a, b resource.Named) resource.Named {
	both := maps.Collect(maps.All(a))
	for name, amount := range b {
		if other, ok := both[name]; !ok || amount < other {
			both[name] = amount
		}
	}
	return both
}

func isZero(amounts resource.Named) bool {
	for _, amount := range amounts {
		if amount > 0 {
			return false
		}
	}
	return true
}
