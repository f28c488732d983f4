package engine

import (
	"fmt"
	"slices"
	"time"
)

// fate is how a member leaves its gang.
type fate uint8

const (
	ended fate = iota
	evicted
	refused
	lostItsNode
)

// fate says what it means if p goes now.
func (p *pod) fate() fate {
	switch {
	case p.evicted:
		return evicted
	case p.host != nil && !p.host.present:
		return lostItsNode
	default:
		return ended
	}
}

// memberCame is called before a new pod joins a group of g.
func (e *Engine) memberCame(g *gang) {
	if g.Phase == GangFailed && e.synced {
		e.renew(g, 0)
	}
	g.dormant, g.lastArrival = false, e.now
}

// memberLeft follows the going of a pod of a gang, or its ceasing to run. A member
// that the gang loses by no fault of its own is owed its room, on the given node if any.
func (e *Engine) memberLeft(p *pod, how fate, on *host) {
	group, g := p.group, p.group.gang
	underway := g.Phase == GangStarted || g.Phase == GangFormed
	switch nonePlaced := g.placed() == 0; {
	case !e.synced || g.Phase == GangFailed:
	case nonePlaced && underway && how == refused:
		// The start never happened, so its timeout runs on.
		e.renew(g, g.Deadline)
	case nonePlaced && (underway && how != ended || !g.hasAsks()):
		e.renew(g, 0)
	case underway && (how == refused || how == lostItsNode) && group.placed+group.owed < group.min:
		e.owe(g, group.owed == 0, func(h *holder) { e.addHold(h, p.kind, on, group) })
	}
}

// owe lets add give holds to a gang that is under way. With recall, it also takes the
// gang's asks out of the lines, to wait for those.
func (e *Engine) owe(g *gang, recall bool, add func(*holder)) {
	if g.line == nil {
		e.lineUp(g, nil)
	}
	if g.Phase != GangStarted {
		g.Phase, g.Since = GangStarted, e.now
	}
	if g.line.holder == nil {
		e.addHolder(g.line, startedGang)
	}
	if add(g.line.holder); recall {
		e.regroup(g.app, func() {})
	}
	e.followDebts(g)
}

// renew begins the next attempt of g, with a deadline or 0.
func (e *Engine) renew(g *gang, deadline Time) {
	if g.dormant {
		return
	}
	g.GangMemo = GangMemo{Attempt: g.Attempt + 1, Since: e.now, Deadline: deadline}
	e.standDown(g)
	e.regroup(g.app, func() {})
	g.dormant = !g.hasAsks()
	e.watchTimeout(g)
	e.disturb(g)
	e.remember(g.app)
}

// startClock starts the timeout of g, unless it runs.
func (e *Engine) startClock(g *gang) {
	if g.Deadline != 0 {
		return
	}
	g.Deadline = e.now.Add(g.patience())
	if g.Phase == GangWaiting {
		e.watchTimeout(g)
		e.remember(g.app)
	}
}

// watchTimeout sets the timer of g for its phase. A started gang has the whole
// timeout again for its missing members, which could not be made before it started.
func (e *Engine) watchTimeout(g *gang) {
	switch {
	case g.Phase == GangWaiting && g.Deadline != 0:
		e.setTimer(&g.timeout, g.Deadline, func() { e.timeOut(g) })
	case g.Phase == GangStarted && g.patience() > idleAfter && e.now < g.Since.Add(idleAfter):
		// That it fires is the point: preemptors then plan again.
		e.setTimer(&g.timeout, g.Since.Add(idleAfter), func() { e.watchTimeout(g) })
	case g.Phase == GangStarted:
		e.setTimer(&g.timeout, g.Since.Add(g.patience()), func() { e.release(g, slices.Clone(g.line.holder.holds), "within "+g.patience().String()) })
	default:
		e.stopTimer(&g.timeout)
	}
}

func (e *Engine) timeOut(g *gang) {
	if l := g.line; l != nil && l.holder != nil && l.holder.claim() == preemptor {
		// Its room is on the way, and its victims would have been evicted for nothing.
		e.setTimer(&g.timeout, e.now.Add(retryAfter), func() { e.timeOut(g) })
		return
	}
	g.Since = e.now
	message := fmt.Sprintf("the gang did not get its resources within %s", g.patience())
	if g.spec.Hard {
		e.warn(g, "GangTimedOut", message+", and has failed")
		e.conclude(g, GangFailed)
		e.doom(g)
	} else {
		e.warn(g, "GangTimedOut", message+"; its pods are now placed one by one")
		e.conclude(g, GangDissolved)
		e.enter(g.app, Resuming)
	}
	if g.Phase == GangDissolved && g.placed() == 0 && !g.hasAsks() {
		e.renew(g, 0)
	}
	e.progress(g.app)
}

// doom marks the asks that were members when g failed. They will never be placed.
func (e *Engine) doom(g *gang) {
	e.regroup(g.app, func() {
		for _, p := range g.pods() {
			if p.host == nil && (p.created <= g.Since || e.now == g.Since) {
				p.edit().doomed = true
				g.app.doomed++
			}
		}
	})
	e.enter(g.app, Failing)
}

// release frees room that a started gang has held in vain. Why follows the words "was not used".
func (e *Engine) release(g *gang, holds []*hold, why string) {
	e.warn(g, "GangHoldsReleased", fmt.Sprintf("the room held for %d members is released: it was not used %s", len(holds), why))
	for _, hd := range slices.Backward(holds) {
		hd.group.lapsed++
		e.dropHold(hd)
	}
	e.followDebts(g)
}

func (e *Engine) warn(g *gang, reason, message string) {
	e.out.Notify(Notice{Application: g.app.ID, Reason: reason, Message: message, Warning: true})
}

// recoverGang works out, at the end of a snapshot, where a gang stands. Its memo may
// be behind its pods, or missing.
func (e *Engine) recoverGang(g *gang) {
	placed := g.placed()
	e.disturb(g)
	switch {
	case g.Phase == GangFailed:
		if e.doom(g); g.hasAsks() || g.app.doomed == 0 {
			e.renew(g, 0)
		}
	case g.Phase == GangDissolved && (placed > 0 || g.hasAsks()):
	case placed > 0 && e.maySchedule(g.app):
		e.resume(g)
	case g.Phase == GangStarted:
		e.renew(g, g.Deadline)
	case g.Phase != GangWaiting:
		e.renew(g, 0)
	default:
		g.dormant = g.Attempt > 0 && placed == 0 && !g.hasAsks()
	}
}

// resume gives a gang that was caught in part its room back, ahead of all other work.
func (e *Engine) resume(g *gang) {
	if g.Phase == GangWaiting {
		// Nothing says when it started, but it was not before its first pod.
		g.Phase, g.Since = GangStarted, g.app.Submitted
	}
	expected := g.Phase == GangStarted && e.now < g.Since.Add(g.patience())
	due := map[*taskGroup][]*pod{}
	for _, p := range g.pods() {
		// A pod made after a gang was formed replaces one that has run. Times of creation are often cut to seconds.
		if p.host == nil && (g.Phase == GangStarted || p.created <= g.Since.Add(time.Second)) {
			due[p.group] = append(due[p.group], p)
		}
	}
	if !expected {
		g.Phase = GangFormed
	}
	if !expected && len(due) == 0 {
		e.conclude(g, GangFormed)
		return
	}
	e.owe(g, true, func(h *holder) {
		for _, group := range g.groups {
			for i := range group.min - group.placed {
				if i < len(due[group]) {
					e.addHold(h, due[group][i].kind, nil, group)
				} else if expected {
					e.addHold(h, group.standIn.kind, nil, group)
				}
			}
		}
	})
}
