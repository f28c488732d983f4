package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

const (
	// assumedGrace is how long a victim is given to leave, until the shim says.
	assumedGrace = 30 * time.Second
	// maxChoices bounds how many equally harmless victims, or nodes, are compared.
	maxChoices = 32
)

// harm is what evicting a pod costs. Less is better.
type harm struct {
	stakes   uint8
	priority int32
}

// What is at stake in an eviction, least first.
const (
	weakensGang uint8 = 1 << iota
	endsApplication
	overridesProtection
)

func (h harm) compare(other harm) int {
	return cmp.Or(cmp.Compare(h.stakes, other.stakes), cmp.Compare(h.priority, other.priority))
}

func (h harm) with(other harm) harm {
	return harm{h.stakes | other.stakes, max(h.priority, other.priority)}
}

// harmOf depends on the victims so far, those of a running trial included.
func (e *Engine) harmOf(p *pod) harm {
	h := harm{priority: p.priority}
	if p.originator {
		h.stakes |= endsApplication
	}
	if group := p.group; group != nil && group.isAtMinimum() {
		if h.stakes |= weakensGang; group.min == 1 && !group.gang.hasOneGroup() {
			h.stakes |= endsApplication // It is a driver or a head.
		}
	}
	if p.avoidPreemption || slices.ContainsFunc(p.details().budgets, e.isSpent) {
		h.stakes |= overridesProtection
	}
	return h
}

func (group *taskGroup) isAtMinimum() bool {
	phase := group.gang.Phase
	return (phase == GangStarted || phase == GangFormed) && group.placed <= group.min
}

// budget is a disruption budget. Spent counts evictions since the shim last stated it.
type budget struct{ allowed, spent int }

// UpdateBudget says how many more of the pods that name a budget may be evicted.
func (e *Engine) UpdateBudget(name string, allowed int) {
	if b := e.budgets[name]; b == nil || b.allowed != allowed {
		e.budgets[name] = &budget{allowed: allowed}
	}
}

// RemoveBudget lifts a budget.
func (e *Engine) RemoveBudget(name string) { delete(e.budgets, name) }

func (e *Engine) isSpent(name string) bool {
	b := e.budgets[name]
	return b != nil && b.spent >= b.allowed
}

func (e *Engine) spendBudgets(p *pod, n int) {
	for _, name := range p.details().budgets {
		if b := e.budgets[name]; b != nil {
			b.spent += n
		}
	}
}

// candidate is a pod that could be evicted, with its harm when it was listed. Evictions only raise that.
type candidate struct {
	*pod
	harm harm
}

func (p *pod) isEvictable() bool {
	return p.app != nil && p.host != nil && p.role == running && !p.lifted && p.kind.requiredNode == ""
}

// listVictims returns the evictable among pods, least harmful first, and then newest first.
func (r *review) listVictims(pods []*pod) []candidate {
	var list []candidate
	for _, p := range pods {
		if p.isEvictable() {
			list = append(list, candidate{p, r.harmOf(p)})
		}
	}
	slices.SortFunc(list, func(a, b candidate) int {
		if a.harm != b.harm {
			return a.harm.compare(b.harm)
		}
		return cmp.Or(cmp.Compare(b.created, a.created), cmp.Compare(b.sequence, a.sequence))
	})
	return list
}

// victimList is what a review knows of who could be evicted. It is made when first needed.
type victimList struct {
	listed bool
	// all are the candidates in queues that allow preemption and are above their guarantees.
	all []candidate
	// thawing are the nodes with pods that are leaving, or with holds.
	thawing []*host
	pools   map[poolKey]*pool
}

func (r *review) victims() *victimList {
	if r.listed {
		return &r.victimList
	}
	r.listed, r.pools = true, map[poolKey]*pool{}
	var pods []*pod
	r.root.walk(func(q *queue) {
		if q.properties.PreemptionDisabled {
			return
		}
		for _, app := range q.apps {
			for _, p := range app.pods {
				if q.spares(p.kind.size, nil) {
					pods = append(pods, p)
				}
			}
		}
	})
	r.all = r.listVictims(pods)
	for h := range r.presentHosts {
		if len(h.holds) > 0 || !h.leaving.IsZero() {
			r.thawing = append(r.thawing, h)
		}
	}
	r.effort += costOfPod*time.Duration(len(r.all)) + costOfPassing*time.Duration(r.pods.Len())
	return &r.victimList
}

// spares reports whether q keeps its guarantee without pods of this size. It must stay at
// or above it in one of their resources, fall below it in none, and give up nothing of a
// contended resource in which it is already below.
func (q *queue) spares(size, contended resource.Amount) bool {
	return q.sparesOf(q.staying, size, contended)
}

func (q *queue) sparesOf(use func(i int) int64, size, contended resource.Amount) bool {
	guarded, above := false, false
	for i, guaranteed := range q.guaranteed.All {
		switch v, staying := size.At(i), use(i); {
		case v == 0:
		case staying-v >= guaranteed:
			above = true
		case staying >= guaranteed || contended.At(i) > 0:
			return false
		default:
			guarded = true
		}
	}
	return above || !guarded
}

// unit is pods that are evicted together: one, or a gang that is of no use in part.
type unit struct {
	pods []*pod
	size resource.Amount
	harm harm
}

func (r *review) unitOf(p *pod) unit {
	u := unit{pods: []*pod{p}, size: p.kind.size, harm: r.harmOf(p)}
	if p.goesWith() == nil {
		return u
	}
	u.size = slices.Clone(u.size)
	for _, other := range p.app.pods {
		if other != p && other.group != nil && other.isEvictable() {
			u.pods, u.harm = append(u.pods, other), u.harm.with(r.harmOf(other))
			u.size.Add(other.kind.size)
		}
	}
	r.spent += costOfPod * time.Duration(len(u.pods))
	return u
}

// goesWith returns the gang that must be evicted whole if p is, or nil.
func (p *pod) goesWith() *gang {
	if group := p.group; group != nil && group.gang.Whole && group.isAtMinimum() {
		return group.gang
	}
	return nil
}

// gangSet is the whole gangs that a search has costed, each of which would turn up once for every member.
type gangSet map[*gang]bool

func (s *gangSet) add(g *gang) {
	if g != nil && *s == nil {
		*s = gangSet{g: true}
	} else if g != nil {
		(*s)[g] = true
	}
}

// cheapest returns the unit of least harm that is allowed and frees some of short. Among equals
// it takes that which frees most for each pod. With nothing short, the victim must be one that
// constraints can see. Its pods are nil if there is none.
func (r *review) cheapest(candidates []candidate, short resource.Amount, allowed func(unit) bool) unit {
	var best unit
	var costed gangSet
	bestGain, choices := 0.0, 0
	for _, c := range candidates {
		if best.pods != nil {
			if order := c.harm.compare(best.harm); order > 0 || order == 0 && (bestGain == 1 || choices > maxChoices) {
				break
			}
		}
		r.spent += costOfPassing
		if !c.isEvictable() || costed[c.goesWith()] || !c.kind.size.Overlaps(short) && (!short.IsZero() || !c.kind.profile.Social()) {
			continue
		}
		costed.add(c.goesWith())
		u := r.unitOf(c.pod)
		if !allowed(u) {
			continue
		}
		choices++
		gain := coverage(c.kind.size, short) / float64(len(u.pods))
		if order := u.harm.compare(best.harm); best.pods == nil || order < 0 || order == 0 && gain > bestGain {
			best, bestGain = u, gain
		}
	}
	return best
}

// coverage returns the mean share of each resource in short that size makes up for.
func coverage(size, short resource.Amount) float64 {
	sum, n := 0.0, 0.0
	for i, v := range short {
		if v > 0 {
			sum += float64(min(size.At(i), v)) / float64(v)
			n++
		}
	}
	if n == 0 {
		return 1
	}
	return sum / n
}

// gather lifts victims in t, cheapest first, until enough holds. It then puts back, dearest
// first, those that later ones have made needless. It reports false if enough never holds.
func (r *review) gather(t trial, enough func() bool, next func() unit) ([]unit, bool) {
	var units []unit
	for !enough() {
		u := next()
		if u.pods == nil {
			return units, false
		}
		t.lift(u.pods...)
		units = append(units, u)
	}
	for i := len(units) - 2; i >= 0; i-- {
		if t.restore(units[i].pods...); enough() {
			units = slices.Delete(units, i, i+1)
		} else {
			t.lift(units[i].pods...)
		}
	}
	return units, true
}

// evict asks the shim to end the pods of units.
func (r *review) evict(units []unit, eviction Eviction) {
	for _, u := range units {
		for _, p := range u.pods {
			r.redo(p, func() { p.evicted = true })
			r.spendBudgets(p, 1)
			r.leave(p, r.now.Add(assumedGrace))
			r.history.Counts.Evicted[eviction.Cause]++
			p.app.queue.counts.Evicted++
			r.recordText(event.Request, event.None, event.NoDetail, p.key, p.app.ID, eviction.Message)
			eviction.Pod = p.key
			r.out.Evict(eviction)
			r.thawing = append(r.thawing, p.host)
		}
	}
}
