package engine

import (
	"cmp"
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// plan finds a node for each member in turn, and then frees what quota they still lack.
// It reports false unless all of them would run.
func (p *preemption) plan() (plan, bool) {
	l := p.line
	if p.scope != nil {
		// The plan of a started gang depends on its holds, so its need does not tell how it fares.
		if p.openPool(); p.pool.hopeless[l.need] && !l.hasStarted() {
			return plan{}, false
		}
	}
	t := p.try()
	defer t.rollBack()
	found, ok := p.planIn(t)
	if !ok && p.scope != nil {
		p.pool.hopeless[l.need] = !l.hasStarted()
		clear(p.pool.thawed) // It counted on room that the trial had taken.
	}
	return found, ok
}

func (p *preemption) planIn(t trial) (found plan, ok bool) {
	l := p.line
	if l.holder != nil {
		t.liftHolds(l.holder.holds...)
	}
	kinds := l.wanted()
	victimsOf := make([][]unit, len(kinds))
	for i, k := range kinds {
		h := p.choose(k)
		if h == nil {
			if h = p.bestToClear(k); h == nil {
				return found, false
			}
			victimsOf[i], _ = p.clear(t, h, k)
		}
		// It takes the room but, with no application, not yet the quota.
		t.add(nil, k, h, rehearsed)
		found.hosts = append(found.hosts, h)
	}
	for i, victims := range victimsOf {
		if len(victims) > 0 && i < len(kinds)-1 {
			if h := p.without(victims, kinds[i], found.hosts[i]); h != nil {
				found.hosts[i] = h
				continue
			}
		}
		found.victims = append(found.victims, victims...)
	}
	if p.scope == nil {
		return found, true
	}
	victims, ok := p.gather(t,
		func() bool { return p.quotaShortfall().IsZero() },
		func() unit { return p.nextVictim(p.pool.candidates, p.quotaShortfall()) })
	found.victims = append(found.victims, victims...)
	return found, ok && p.limitFor(p.claimant, p.size, soon).kind == 0
}

// without spares the victims of a member, and moves it from its node to room that the victims
// of later members leave over. It returns that node, or nil if it has changed nothing.
// Pods that constraints can see are left alone, since other members may count on where they are.
func (p *preemption) without(victims []unit, k *kind, from *host) *host {
	t := p.try()
	t.do(step{kind: k, host: from, as: rehearsed, n: -1})
	needed := k.profile.Social()
	for _, u := range victims {
		for _, victim := range u.pods {
			needed = needed || victim.kind.profile.Social() || !victim.kind.size.FitsIn(victim.host.Free)
			t.restore(victim)
		}
	}
	if !needed {
		if to := p.choose(k); to != nil {
			t.add(nil, k, to, rehearsed)
			return to
		}
	}
	t.rollBack()
	return nil
}

// quotaShortfall returns the most that a queue on the asker's path would be over its maximum.
func (p *preemption) quotaShortfall() resource.Amount {
	var short resource.Amount
	for _, q := range p.line.app.queue.lineage {
		if !q.max.Admits(q.used, p.size) {
			short.Raise(q.max.Shortfall(p.usedAbove(lastPreemptor, &q.account, soon), p.size))
		}
	}
	return short
}

// clear makes room for k on h in t: first from pods that are leaving and from lower
// holds, then from victims. It reports false if that is not enough.
func (p *preemption) clear(t trial, h *host, k *kind) ([]unit, bool) {
	p.spent += costOfLine
	t.liftLeaving(h)
	t.liftHoldsBelow(p.claimant, h)
	if h.takes(k) {
		return nil, true
	}
	candidates := p.listVictims(h.pods)
	return p.gather(t,
		func() bool { return h.takes(k) },
		func() unit { return p.nextVictim(candidates, k.size.Beyond(h.Free)) })
}

// cost is the harm of a plan for one node.
type cost struct {
	worst   harm
	victims int
}

func (c cost) compare(other cost) int {
	return cmp.Or(c.worst.compare(other.worst), cmp.Compare(c.victims, other.victims))
}

// costToClear reports whether h can be cleared for k, and at what cost.
func (p *preemption) costToClear(h *host, k *kind) (cost, bool) {
	if !k.allows(h) || h.gap(p.claimant, k.size, 1, ever) > 0 && k.requiredNode == "" {
		return cost{}, false
	}
	t := p.try()
	defer t.rollBack()
	units, ok := p.clear(t, h, k)
	c := cost{worst: harm{priority: lowestPriority}}
	for _, u := range units {
		c = cost{c.worst.with(u.harm), c.victims + len(u.pods)}
	}
	return c, ok
}

// bestToClear returns the node on which room for k costs least, or nil. One that needs no
// victim is best. Otherwise nodes are tried in the order of their cheapest victims, until none
// that is left could be better, or maxChoices have been found that could be no less harmful.
func (p *preemption) bestToClear(k *kind) *host {
	if k.requiredNode != "" {
		if h := p.hosts[k.requiredNode]; h != nil {
			if _, ok := p.costToClear(h, k); ok {
				return h
			}
		}
		return nil
	}
	if h := p.firstThawing(k); h != nil {
		return h
	}
	var best *host
	var least cost
	var costed gangSet
	tried, choices := map[*host]bool{}, 0
	for _, c := range p.pool.candidates {
		if best != nil {
			order := c.harm.compare(least.worst)
			if order > 0 || order == 0 && least.victims <= 1 || choices >= maxChoices && c.harm.stakes >= least.worst.stakes {
				break
			}
		}
		p.spent += costOfPassing
		if !c.isEvictable() || tried[c.host] || costed[c.goesWith()] {
			continue
		}
		if !p.allows(p.unitOf(c.pod), nil) {
			costed.add(c.goesWith())
			continue
		}
		tried[c.host] = true
		if price, ok := p.costToClear(c.host, k); ok {
			costed.add(c.goesWith())
			if choices++; best == nil || price.compare(least) < 0 {
				best, least = c.host, price
			}
		}
	}
	return best
}

func (p *preemption) firstThawing(k *kind) *host {
	from := p.pool.thawed[k]
	i := slices.IndexFunc(p.thawing[from:], func(h *host) bool {
		if h.gap(p.claimant, k.size, 1, soon) > 0 {
			return false
		}
		price, ok := p.costToClear(h, k)
		return ok && price.victims == 0
	})
	if i < 0 {
		p.pool.thawed[k] = len(p.thawing)
		return nil
	}
	p.pool.thawed[k] = from + i
	return p.thawing[from+i]
}
