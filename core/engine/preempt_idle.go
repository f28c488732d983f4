package engine

import (
	"fmt"
	"slices"
	"time"
)

// idleAfter is how long a started gang's missing members have before a guarantee may take
// their room. Users choose the gang's timeout, so that alone would let them defeat one.
const idleAfter = 5 * time.Minute

// planWithIdleRoom is [preemption.plan] for when that has failed. It also counts on the room
// that started gangs have long held for members that do not exist, and releases what it needs of that.
func (p *preemption) planWithIdleRoom() (plan, bool) {
	if p.scope == nil {
		return plan{}, false
	}
	var idle []*gang
	for _, h := range slices.Backward(p.holders) {
		if h.claim() == startedGang && p.mayRelease(h.line.gang) {
			idle = append(idle, h.line.gang)
		}
	}
	if len(idle) == 0 {
		return plan{}, false
	}
	found, ok := p.planWithout(idle)
	if !ok {
		return plan{}, false
	}
	for i := min(len(idle), maxChoices) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(idle), i, i+1)
		if better, ok := p.planWithout(fewer); ok {
			idle, found = fewer, better
		}
	}
	for _, g := range idle {
		p.release(g, fmt.Sprintf("within %s, and queue %s needs it for its guarantee", idleAfter, p.entitled.path))
	}
	return found, true
}

func (p *preemption) planWithout(gangs []*gang) (plan, bool) {
	t := p.try()
	defer t.rollBack()
	for _, g := range gangs {
		t.liftHolds(g.line.holder.holds...)
	}
	defer clear(p.pool.thawed) // It would count on room that comes back.
	clear(p.pool.thawed)
	return p.planIn(t)
}

// mayRelease reports whether g is idle, within the asker's reach, and in queues that its holds take above their guarantees.
func (p *preemption) mayRelease(g *gang) bool {
	if p.now < g.Since.Add(idleAfter) || g.hasAsks() || slices.ContainsFunc(g.pods(), func(member *pod) bool { return !p.mayTake(member) }) ||
		p.ceilingIn(g.app.queue) == noPriority {
		return false
	}
	for q := g.app.queue; !q.contains(p.line.app.queue); q = q.parent {
		if !q.guaranteed.IsUnlimited() && q.guaranteed.Excess(q.used).IsZero() {
			return false
		}
	}
	return true
}
