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
	found, needed, ok := p.tryIdleRoom()
	for len(needed) > 0 {
		h := needed[0].holder
		others := slices.IndexFunc(needed, func(hd *hold) bool { return hd.holder != h })
		if others < 0 {
			others = len(needed)
		}
		p.release(h.line.gang, needed[:others], fmt.Sprintf("within %s, and queue %s needs it for its guarantee", idleAfter, p.entitled.path))
		needed = needed[others:]
	}
	return found, ok
}

// tryIdleRoom plans with all the idle room, which spares most victims. It returns the holds that the plan needs, by gang.
func (p *preemption) tryIdleRoom() (found plan, needed []*hold, ok bool) {
	t := p.try()
	defer t.rollBack()
	idle := p.liftIdleHolds(t)
	if len(idle) == 0 {
		return plan{}, nil, false
	}
	defer clear(p.pool.thawed) // It would count on room that comes back.
	clear(p.pool.thawed)
	if found, ok = p.planIn(t); !ok {
		return plan{}, nil, false
	}
	social := slices.ContainsFunc(p.line.wanted(), func(k *kind) bool { return k.profile.Social() })
	for _, hd := range slices.Backward(idle) {
		if h := hd.host; h == nil || !slices.Contains(found.hosts, h) && !social || hd.kind.size.FitsIn(h.Free) && (!social || h.suits(hd.kind)) {
			if t.do(step{hold: hd, n: 1}); p.limitFor(p.claimant, p.size, soon).kind == 0 {
				continue
			}
			t.liftHolds(hd)
		}
		needed = append(needed, hd)
	}
	return found, needed, true
}

// liftIdleHolds lifts, lowest holder first, the holds of idle gangs that their queues can spare.
func (p *preemption) liftIdleHolds(t trial) (lifted []*hold) {
	for _, h := range slices.Backward(p.holders) {
		if h.claim() != startedGang || !p.mayRelease(h.line.gang) {
			continue
		}
		for _, hd := range slices.Backward(h.holds) {
			if p.sparesHold(hd) {
				t.liftHolds(hd)
				lifted = append(lifted, hd)
			}
		}
	}
	return lifted
}

// mayRelease reports whether g is idle, and within the asker's reach.
func (p *preemption) mayRelease(g *gang) bool {
	return p.now >= g.Since.Add(idleAfter) && !g.hasAsks() && p.ceilingIn(g.app.queue) != noPriority &&
		!slices.ContainsFunc(g.pods(), func(member *pod) bool { return !p.mayTake(member) })
}

// sparesHold is [preemption.keepsGuarantees] for a hold, so the other holds count as used.
func (p *preemption) sparesHold(hd *hold) bool {
	for q := hd.holder.app.queue; !q.contains(p.line.app.queue); q = q.parent {
		if !q.sparesOf(func(i int) int64 { return q.staying(i) + q.held.At(i) }, hd.kind.size, nil) {
			return false
		}
	}
	return true
}
