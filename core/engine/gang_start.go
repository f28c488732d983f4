package engine

import (
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/api/quantity"
)

// startGang places the members of g on hosts, and holds those of the missing for them.
func (e *Engine) startGang(g *gang, hosts []*host) {
	l, members := g.line, g.members
	start := GangStart{Application: g.app.ID, Missing: g.missing()}
	g.Whole = g.hasOneGroup() && start.Missing == nil && g.placed() == 0
	g.Phase, g.Since = GangStarted, e.now
	e.tellNeed(g, false)
	if start.Missing != nil {
		e.addHolder(l, startedGang)
	} else if l.holder != nil {
		e.dropHolder(l.holder)
	}
	for i, p := range members {
		if p.standIn {
			e.addHold(l.holder, p.kind, hosts[i], p.group)
		} else {
			e.checkDeclaredSize(p)
			start.Placements = append(start.Placements, e.place(p, hosts[i]))
		}
	}
	e.followDebts(g)
	e.out.StartGang(start)
}

// followDebts follows a change in what a started gang is owed: asks that it has no holds
// for join the lines, and with no holds left it is formed.
func (e *Engine) followDebts(g *gang) {
	if h := g.line.holder; h == nil || len(h.holds) == 0 {
		e.form(g)
		return
	}
	e.releaseSpares(g)
	e.watchTimeout(g)
	e.disturb(g)
	e.remember(g.app)
	e.progress(g.app)
}

func (e *Engine) form(g *gang) {
	e.conclude(g, GangFormed)
	if g.placed() == 0 && !g.hasAsks() {
		e.renew(g, 0)
	}
	e.progress(g.app)
}

// conclude ends the part of an attempt in which g has a say over its asks.
func (e *Engine) conclude(g *gang, phase GangPhase) {
	g.Phase = phase
	e.standDown(g)
	e.releaseSpares(g)
	e.watchTimeout(g)
	e.remember(g.app)
}

func (e *Engine) releaseSpares(g *gang) {
	for _, group := range g.groups {
		if !group.gathers() && group.waiting.Len() > 0 {
			e.rerouting(slices.Clone(group.waiting.Sorted()), func() {})
		}
	}
}

// admitMembers places the members that have come for the room that a started gang holds.
func (e *Engine) admitMembers(g *gang) {
	for _, group := range g.groups {
		for group.owed > 0 && group.waiting.Len() > 0 && e.hasCredit() {
			h, p := g.line.holder, group.waiting.First()
			if e.limitFor(h, p.kind.size, now).kind != 0 {
				break
			}
			hd, to := e.slotFor(h, p)
			if hd == nil {
				break
			}
			e.checkDeclaredSize(p)
			e.dropHold(hd)
			group.filled++
			placement := e.place(p, to)
			e.followDebts(g)
			e.out.Place(placement)
		}
	}
}

// slotFor returns the hold that member p takes and the node that it gets, at its real
// size: one that is held for its group if that will do, or else any. It returns nil if there is none.
func (e *Engine) slotFor(h *holder, p *pod) (*hold, *host) {
	inPlaceOf := func(hd *hold, find func() *host) *host {
		t := e.try()
		defer t.rollBack()
		t.liftHolds(hd)
		t.liftHoldsBelow(h, hd.host)
		return find()
	}
	var last *hold
	var all []*hold
	for _, hd := range slices.Backward(h.holds) {
		if hd.group != p.group {
			continue
		}
		if all = append(all, hd); last == nil || !hd.hasRoom(now) {
			last = hd
		}
		if inPlaceOf(hd, func() *host { return hd.host.ifTakes(p.kind) }) != nil {
			return hd, hd.host
		}
	}
	if to := inPlaceOf(last, func() *host { return e.choose(p.kind) }); to != nil {
		return last, to
	}
	// A member that is larger than declared may need the room of several.
	t := e.try()
	defer t.rollBack()
	t.liftHolds(all...)
	if to := e.choose(p.kind); to != nil {
		if i := slices.IndexFunc(all, func(hd *hold) bool { return hd.host == to }); i >= 0 {
			return all[i], to
		}
	}
	return nil, nil
}

// checkDeclaredSize tells the owner, once for each group, of a member that is not the size that was declared.
func (e *Engine) checkDeclaredSize(p *pod) {
	group, declared := p.group, p.group.standIn.kind.size
	if group.misdeclared || p.kind.size.Equal(declared) {
		return
	}
	group.misdeclared = true
	names := e.names.List()
	e.out.Notify(Notice{
		Application: p.app.ID, Pod: p.key, Reason: "TaskGroupSizeMismatch",
		Message: fmt.Sprintf("task group %s declares %s, but pod %s asks for %s; it is placed at its real size",
			group.name, quantity.FormatAll(declared.Named(names)), p.title(), quantity.FormatAll(p.kind.size.Named(names))),
	})
}

// misfits pairs the members that a started gang could not place with holds of their groups,
// and yields each hold that is for another kind of pod, with the kind of its member.
func (h *holder) misfits(yield func(*hold, *kind) bool) {
	unplaced := map[*taskGroup][]*pod{}
	for _, p := range h.line.members() {
		unplaced[p.group] = append(unplaced[p.group], p)
	}
	for _, hd := range h.holds {
		if members := unplaced[hd.group]; len(members) > 0 {
			if unplaced[hd.group] = members[1:]; members[0].kind != hd.kind && !yield(hd, members[0].kind) {
				return
			}
		}
	}
}

func (h *holder) hasMisfit() bool {
	for range h.misfits {
		return true
	}
	return false
}

// holdForMembers gives such members holds of their own size and constraints, as far as the
// limits allow, so that the room gathered or cleared for them is room that they can use.
func (e *Engine) holdForMembers(h *holder) {
	for hd, k := range h.misfits {
		if limitOn(h.app, k.size.Beyond(hd.kind.size)).kind == 0 {
			e.refitHold(hd, k)
		}
	}
}
