package engine

import (
	"math"
	"slices"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// claim is why a holder holds. It comes first in the rank of holders.
type claim int64

const (
	// startedGang keeps room for the members that a started gang is owed.
	startedGang claim = iota
	// preemptor waits for pods that are leaving.
	preemptor
	// pinned can run on one node only.
	pinned
	// overtaken gathers room that smaller work kept taking.
	overtaken
)

// holder is an ask or a gang for which room is kept. Holders are served before all
// other work, in one total order, and each may take the room of those below it, so
// two never wait on each other.
type holder struct {
	app *application
	// line has the one ask, or the gang. The holds of a gang that has not started
	// are in the order of its members.
	line  *line
	holds []*hold
	rank  rank
	stall stall
}

// hold is room for one pod. Without a host it keeps quota alone.
type hold struct {
	holder *holder
	kind   *kind
	host   *host
	since  Time
	// upTo is set while the holder waits for quota: the accounts that have been in its way. See hold_quota.go.
	upTo []*account
	// group is set in a started gang.
	group *taskGroup
	// lifted says that a trial has taken the hold out of the books.
	lifted bool
}

// claimant returns l as it would rank if it held for the reason given.
func claimant(l *line, why claim) *holder {
	return &holder{app: l.app, line: l, rank: rank{int64(why), l.rank[0], l.rank[1], l.rank[2]}}
}

// lastPreemptor ranks below every holder that has been promised its room, and above the rest.
var lastPreemptor = &holder{rank: rank{int64(preemptor), math.MaxInt64}}

func (h *holder) claim() claim { return claim(h.rank[0]) }

func (h *holder) outranks(other *holder) bool { return h.rank.Before(&other.rank) }

func (h *holder) isDropped() bool { return h.line.holder != h }

// holdersFrom returns the holders that do not outrank h.
func (e *Engine) holdersFrom(h *holder) []*holder {
	i, _ := slices.BinarySearchFunc(e.holders, h, func(a, b *holder) int { return slices.Compare(a.rank[:], b.rank[:]) })
	return e.holders[i:]
}

// hold keeps room on hosts, of which any may be nil, for the members of l. It returns the line
// that now stands for them: the first ask of l leaves it for a line of its own.
func (e *Engine) hold(l *line, why claim, hosts []*host) *line {
	h := e.addHolder(l, why)
	for i, p := range h.line.members() {
		e.addHold(h, p.kind, hosts[i], nil)
	}
	return h.line
}

func (e *Engine) addHolder(l *line, why claim) *holder {
	h := claimant(l, why)
	switch {
	case l.holder != nil:
		e.dropHolder(l.holder)
	case l.gang != nil:
		e.shelve(l)
	default:
		p := l.asks.First()
		e.quit(l, p)
		h.line = e.addLine(l.lineKey)
		h.line.holder = h
		e.join(h.line, p)
	}
	h.line.holder = h
	e.holders = slices.Insert(e.holders, len(e.holders)-len(e.holdersFrom(h)), h)
	h.app.holding++
	e.touch(h.app)
	e.stir()
	return h
}

// dropHolder frees all that h holds. The caller sees to its line.
func (e *Engine) dropHolder(h *holder) {
	for _, hd := range slices.Backward(h.holds) {
		e.dropHold(hd)
	}
	at := len(e.holders) - len(e.holdersFrom(h))
	e.holders = slices.Delete(e.holders, at, at+1)
	h.line.holder = nil
	h.app.holding--
	e.touch(h.app)
}

// dismiss makes a holder that has not started wait like any other work.
func (e *Engine) dismiss(h *holder) {
	if g := h.line.gang; g != nil {
		e.dropHolder(h)
		e.disturb(g)
	} else {
		e.rerouting([]*pod{h.line.asks.First()}, func() {})
	}
}

func (e *Engine) addHold(h *holder, k *kind, on *host, group *taskGroup) {
	hd := &hold{holder: h, kind: k.retain(), group: group}
	h.holds = append(h.holds, hd)
	if group != nil {
		group.owed++
	}
	e.bookHold(hd, on)
}

func (e *Engine) dropHold(hd *hold) {
	h := hd.holder
	e.unbookHold(hd)
	e.releaseKind(hd.kind)
	if hd.group != nil {
		hd.group.owed--
	}
	if last := len(h.holds) - 1; h.holds[last] == hd {
		h.holds = h.holds[:last]
	} else {
		h.holds = without(h.holds, hd)
	}
}

func (e *Engine) moveHold(hd *hold, to *host) {
	if to != hd.host {
		e.unbookHold(hd)
		e.bookHold(hd, to)
	}
}

// refitHold makes hd a hold for a pod of kind k.
func (e *Engine) refitHold(hd *hold, k *kind) {
	if old, on := hd.kind, hd.host; k != old {
		e.unbookHold(hd)
		hd.kind = k.retain()
		e.bookHold(hd, on)
		e.releaseKind(old)
	}
}

func (e *Engine) bookHold(hd *hold, on *host) {
	app := hd.holder.app
	hd.host, hd.since = on, e.now
	if on != nil {
		hd.upTo = nil
	}
	e.bookHeld(hd, 1)
	e.touch(app)
	if on == nil {
		return
	}
	on.holds = append(on.holds, hd)
	hd.kind.profile.Arrived()
	e.record(event.Node, event.Add, event.NodeReservation, on.Name, hd.key(), hd.kind.size)
	if g := hd.holder.line.gang; g != nil {
		e.startClock(g)
	}
}

func (e *Engine) unbookHold(hd *hold) {
	app, on := hd.holder.app, hd.host
	e.bookHeld(hd, -1)
	e.released(app, hd.kind, on)
	if on != nil {
		on.holds, hd.host = without(on.holds, hd), nil
		e.record(event.Node, event.Remove, event.NodeReservation, on.Name, hd.key(), hd.kind.size)
	}
}

// key names what hd is for: a pod, or the application of a gang.
func (hd *hold) key() string {
	if l := hd.holder.line; l.gang == nil {
		return l.asks.First().key
	}
	return hd.holder.app.ID
}

// horizon is how long one is prepared to wait for room.
type horizon uint8

const (
	now horizon = iota
	// soon is when the pods that are leaving have gone.
	soon
	// ever is when all pods have gone that waiting can outlast.
	ever
)

// gap returns how far h is from having room for n more pods of a size, as the largest
// share of its capacity that it lacks. The holds that claimant outranks count as room.
func (h *host) gap(claimant *holder, size resource.Amount, n int64, within horizon) float64 {
	gap := 0.0
	for i, v := range size {
		var room int64
		switch within {
		case now:
			room = h.Free.At(i)
		case soon:
			room = h.Free.At(i) + h.leaving.At(i)
		case ever:
			room = h.Capacity.At(i) - h.lasting.At(i) - h.held.At(i)
		}
		short := v*n - room
		if v == 0 || short <= 0 {
			continue
		}
		for _, hd := range h.holds {
			if !hd.lifted && claimant.outranks(hd.holder) {
				short -= hd.kind.size.At(i)
			}
		}
		gap = max(gap, float64(short)/float64(max(1, h.Capacity.At(i))))
	}
	return gap
}

// hasRoom reports whether hd's node will take its pod within a horizon.
func (hd *hold) hasRoom(within horizon) bool {
	return hd.host != nil && hd.kind.allows(hd.host) && hd.host.gap(hd.holder, hd.kind.size, 0, within) == 0
}

func (h *holder) hasRoom(within horizon) bool {
	return !slices.ContainsFunc(h.holds, func(hd *hold) bool { return !hd.hasRoom(within) })
}

// limitFor is [limitOn] for a holder: its own holds and those below it count as room.
func (e *Engine) limitFor(h *holder, size resource.Amount, within horizon) obstacle {
	for _, a := range h.app.accounts {
		if a.max.Admits(a.used, size) {
			continue
		}
		if within == now && !a.max.Admits(a.allocated(), size) || !a.max.Admits(e.usedAbove(h, a, within), size) {
			return obstacle{a.owner, a}
		}
	}
	return obstacle{}
}

// usedAbove returns what pods will use of a within a horizon, plus the holds that outrank h.
func (e *Engine) usedAbove(h *holder, a *account, within horizon) resource.Amount {
	if within == ever {
		return nil
	}
	used := slices.Clone(a.used)
	if within == soon {
		used.Sub(a.departing)
		used.Add(a.overdue)
	}
	if a.held.IsZero() {
		return used
	}
	for _, other := range e.holdersFrom(h) {
		if !slices.Contains(other.app.accounts, a) {
			continue
		}
		for _, hd := range other.holds {
			if !hd.lifted && hd.charges(a) {
				used.Sub(hd.kind.size)
			}
		}
	}
	return used
}
