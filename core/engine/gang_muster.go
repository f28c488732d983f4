package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/resource"
)

// gatherFor is how long a gang waits for its first pod and, if it has one group, for each
// further one. Its controller is making them all, and a start with all of them needs no holds.
const gatherFor = time.Second

// disturb notes that the members of g have changed.
func (e *Engine) disturb(g *gang) {
	if !g.stale {
		g.stale = true
		e.stale.gangs = append(e.stale.gangs, g)
	}
}

// muster works out the next attempt of g, and lines it up.
func (e *Engine) muster(g *gang) {
	g.stale = false
	switch {
	case g.app.gang != g || !e.synced:
	case g.Phase == GangStarted:
		e.lineUp(g, g.enrol(func(group *taskGroup) int { return min(group.owed, group.waiting.Len()) }))
		e.stir()
	case g.Phase != GangWaiting:
	case g.dormant || !e.maySchedule(g.app):
		e.standDown(g)
	case !slices.ContainsFunc(g.groups, func(group *taskGroup) bool { return group.placed < group.min }):
		e.form(g)
	case g.benchedGroup() != nil || e.isGathering(g):
		e.lineUp(g, g.enrol(func(*taskGroup) int { return 0 }))
		e.fitHolds(g)
	default:
		e.lineUp(g, g.enrol(func(group *taskGroup) int { return group.min - group.placed }))
		e.fitHolds(g)
	}
}

// benchedGroup returns a group that cannot reach its minimum without a pod that is benched, or nil.
func (g *gang) benchedGroup() *taskGroup {
	for _, group := range g.groups {
		if group.benched > 0 && group.placed+group.waiting.Len() < group.min {
			return group
		}
	}
	return nil
}

func (e *Engine) isGathering(g *gang) bool {
	until := g.lastArrival.Add(gatherFor)
	begun := slices.ContainsFunc(g.groups, func(group *taskGroup) bool { return group.waiting.Len() > 0 })
	// Once it holds room or has asked for nodes, a pause would give those up.
	committed := g.Deadline != 0 || g.line != nil && g.line.holder != nil
	if until <= e.now || committed || begun && !g.hasOneGroup() || g.missing() == nil {
		e.stopTimer(&g.gathering)
		return false
	}
	e.setTimer(&g.gathering, until, func() { e.disturb(g) })
	return true
}

// holdUp says what, within the gang, its waiting pods wait for.
func (g *gang) holdUp() string {
	if group := g.benchedGroup(); group != nil {
		return fmt.Sprintf("%d of the pods of task group %s cannot run yet", group.benched, group.name)
	}
	if len(g.members) == 0 {
		return "its other pods are still being created"
	}
	return "this pod is beyond the minimum of its task group"
}

// enrol returns as many members of each group as wanted says, in the order in which to
// fit them: by tier, and the largest first.
func (g *gang) enrol(wanted func(*taskGroup) int) []*pod {
	var members []*pod
	for _, group := range g.groups {
		n := max(0, wanted(group))
		if group.mustered = min(n, group.waiting.Len()); group.mustered > 0 {
			members = append(members, group.waiting.Sorted()[:group.mustered]...)
		}
		for range n - group.mustered {
			members = append(members, group.standIn)
		}
	}
	slices.SortStableFunc(members, func(p, q *pod) int {
		return cmp.Or(cmp.Compare(p.kind.tier(), q.kind.tier()), slices.Compare(q.kind.size, p.kind.size))
	})
	return members
}

// tier puts pods that need a device, which is the hardest to find, before the rest, and
// pods that must be near others after them all.
func (k *kind) tier() (tier int) {
	if k.profile.Follows() {
		tier += 2
	}
	if len(k.size) <= resource.Common {
		tier++
	}
	return tier
}

// lineUp makes members the next attempt of g.
func (e *Engine) lineUp(g *gang, members []*pod) {
	if g.line == nil {
		g.line = e.addLine(lineKey{app: g.app})
		g.line.gang = g
	}
	l, old := g.line, g.line.need
	g.members, l.need = members, e.acquireNeed(members)
	l.priority, l.rank = 0, rank{0, int64(g.app.Submitted), g.sequence}
	found := false
	for _, p := range members {
		if r := p.rank(); !p.standIn && (!found || r.Before(&l.rank)) {
			l.priority, l.rank, found = p.priority, r, true
		}
	}
	l.rank[2] = g.sequence // No ask shares this, as one might a member's.
	if l.holder == nil {
		if e.shelve(l); len(members) > 0 {
			e.rerankLine(l)
		}
	}
	e.releaseNeed(old)
}

// fitHolds makes the holds of a waiting gang match its members.
func (e *Engine) fitHolds(g *gang) {
	h := g.line.holder
	switch {
	case h == nil:
	case len(h.holds) != len(g.members):
		e.dismiss(h)
	default:
		for i, hd := range h.holds {
			e.refitHold(hd, g.members[i].kind)
		}
	}
}

// acquireNeed returns the need of members, which all gangs with the same kinds share. It is nil if there are none.
func (e *Engine) acquireNeed(members []*pod) *need {
	if len(members) == 0 {
		return nil
	}
	var signature []byte
	for _, p := range members {
		signature = binary.AppendVarint(signature, p.kind.sequence)
	}
	n := e.gangNeeds[string(signature)]
	if n == nil {
		n = &need{signature: string(signature)}
		seen := map[*kind]bool{}
		for _, p := range members {
			if n.size.AddSaturating(p.kind.size); !seen[p.kind] {
				seen[p.kind], n.kinds = true, append(n.kinds, p.kind)
			}
		}
		e.gangNeeds[n.signature] = n
	}
	n.users++
	return n
}

func (e *Engine) releaseNeed(n *need) {
	if n == nil {
		return
	}
	if n.users--; n.users == 0 {
		delete(e.gangNeeds, n.signature)
	}
}
