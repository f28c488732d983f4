package engine

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/resource"
)

const (
	// maxPassings is how many placements between two reviews are looked at for overtaking.
	maxPassings = 256
	// maxSitings is how many new holders one review looks for nodes for.
	maxSitings = 16
	// retryAfter is the pause after a search for a hold or for victims has failed.
	retryAfter = time.Second
)

// passing is a placement that was made while other work was parked, with its turn at the time.
type passing struct {
	app *application
	// lineage and ranks are those of the queues on its path.
	lineage          []*queue
	ranks            []rank
	appRank, askRank rank
	size             resource.Amount
	host             *host
	// sequence tells the asks that were there then from those that came later.
	sequence int64
	// starts says that the application did not count as running before.
	starts bool
}

func (e *Engine) notePassing(l *line, h *host) {
	if rs := &e.reviews; len(e.lots) > 0 && len(rs.passings) < maxPassings {
		rs.passings = slices.Grow(rs.passings, 1)[:len(rs.passings)+1]
		rs.passings[len(rs.passings)-1].describe(l, h, e.sequence)
	}
}

func (p *passing) describe(l *line, h *host, sequence int64) {
	ranks := p.ranks[:0]
	for _, q := range l.app.queue.lineage {
		ranks = append(ranks, q.rank)
	}
	*p = passing{l.app, l.app.queue.lineage, ranks, l.app.rank, l.rank, l.need.size, h, sequence, !l.app.admitted}
}

// isBehind reports whether the turn of l is before that which p had.
func (p *passing) isBehind(l *line) bool {
	if l.app == p.app {
		return l.rank.Before(&p.askRank)
	}
	lineage := l.app.queue.lineage
	for i := range min(len(lineage), len(p.lineage)) {
		if lineage[i] != p.lineage[i] {
			return lineage[i].beforeRank(&p.ranks[i], p.lineage[i].name)
		}
	}
	if len(lineage) != len(p.lineage) {
		return len(lineage) < len(p.lineage)
	}
	return l.app.rank.Before(&p.appRank)
}

// competes reports whether p uses something that n lacks because of o.
func (p *passing) competes(n *need, o obstacle) bool {
	if o.kind == WaitsForApplicationSlot {
		return p.starts && slices.Contains(p.app.accounts, o.account)
	}
	if a := o.account; a != nil {
		return slices.Contains(p.app.accounts, a) && a.max.Shortfall(a.used, n.size).Overlaps(p.size)
	}
	h := p.host
	return h != nil && n.size.Beyond(h.Free).Overlaps(p.size) && slices.ContainsFunc(n.kinds, func(k *kind) bool {
		return k.size.FitsIn(h.Capacity) && k.allows(h)
	})
}

// isOvertaken reports whether, since the last review, smaller work with a later turn
// took what l lacks.
func (r *review) isOvertaken(l *line, o obstacle) bool {
	key := gateKey{o, l.need}
	rivals, known := r.rivals[key]
	if !known {
		for i := range r.reviews.passings {
			if p := &r.reviews.passings[i]; !l.need.size.FitsIn(p.size) && p.competes(l.need, o) {
				rivals = append(rivals, p)
			}
		}
		r.effort += costOfPassing * time.Duration(len(r.reviews.passings))
	}
	// Lines come in the order of their turns, so what is not behind this one is behind no later one.
	rivals = slices.DeleteFunc(rivals, func(p *passing) bool { return !p.isBehind(l) })
	if len(r.reviews.passings) > 0 {
		r.rivals[key] = rivals
	}
	return slices.ContainsFunc(rivals, func(p *passing) bool { return l.rank[2] <= p.sequence })
}

// isHeldOff reports whether a holder of lower priority, and with a later turn, keeps what l lacks.
func (r *review) isHeldOff(l *line, o obstacle) bool {
	key := rankedGate{gateKey{o, l.need}, l.priority}
	if r.notHeldOff[key] {
		return false // Nor was a line with an earlier turn.
	}
	var p passing
	for _, h := range slices.Backward(r.holders) {
		if h.claim() != overtaken || h.line.rank[0] <= l.rank[0] {
			break
		}
		for _, hd := range h.holds {
			r.effort += costOfPod
			if p.describe(h.line, hd.host, 0); p.competes(l.need, o) && p.isBehind(l) {
				return true
			}
		}
	}
	if p.app != nil {
		r.notHeldOff[key] = true
	}
	return false
}

type rankedGate struct {
	gateKey
	priority int32
}

// holdFor keeps room for the first ask or the gang of l, if it deserves that, and returns its line.
func (r *review) holdFor(l *line, o obstacle) *line {
	if o.kind == WaitsForApplicationSlot {
		r.noteLostSlot(l, o)
	} else if why, ok := r.claimOf(l, o); ok {
		return r.keepRoom(l, o, why)
	}
	return nil
}

// noteLostSlot finds work that lacks room whenever it gets its turn to start, so that a smaller
// application starts instead. It cannot hold now, as a holder counts as a running application.
func (r *review) noteLostSlot(l *line, o obstacle) {
	if !r.gathering[o.account] && r.now >= l.nextHold && r.isOvertaken(l, o) {
		l.lostSlot, r.gathering[o.account] = true, true
		r.park(l, o)
	}
}

// holdWithSlot keeps room for a line that has lost its slot before, and is about to again.
// It reports whether it did.
func (e *Engine) holdWithSlot(l *line, o obstacle) bool {
	if !l.lostSlot || o.kind == WaitsForApplicationSlot {
		return false
	}
	l.lostSlot = false
	mayGather := o.account != nil && e.now >= l.app.yielded.until &&
		!slices.ContainsFunc(e.holders, func(h *holder) bool { return h.stall.quota == o.account })
	return (o.kind == WaitsForNodes || mayGather) && e.newReview().keepRoom(l, o, overtaken) != nil
}

// keepRoom makes a holder of the first ask or the gang of l, if it could ever use the room
// and the cap allows, and returns its line.
func (r *review) keepRoom(l *line, o obstacle, why claim) *line {
	h := claimant(l, why)
	var hosts []*host
	if r.limitFor(h, l.need.size, ever).kind == 0 {
		hosts = r.siting(h).forMembers()
	}
	if why == overtaken {
		r.sitings++
	}
	if hosts == nil || why == overtaken && r.gathersNodes(h, o) && !r.mayCover(h, hosts) {
		if why == overtaken {
			l.nextHold = r.now.Add(retryAfter)
		}
		return nil
	}
	if o.account != nil {
		clear(hosts) // Room on nodes is of no use before there is quota.
		r.gathering[o.account] = true
	}
	held := r.hold(l, why, hosts)
	if o.account != nil {
		r.keepQuota(held.holder, o.account)
	}
	if why == overtaken {
		r.trimHolders()
	}
	return held
}

// gathersNodes reports whether a new holder would wait for room on nodes. One whose quota
// only lower holds keep has that quota at once.
func (r *review) gathersNodes(h *holder, o obstacle) bool {
	return o.account == nil || r.limitFor(h, h.line.need.size, now).kind == 0 && !r.nodesHaveRoom(h.line)
}

func (r *review) claimOf(l *line, o obstacle) (claim, bool) {
	switch {
	case l.holder != nil || o.kind != WaitsForNodes && o.account == nil:
		return 0, false
	case l.isPinned() && o.kind == WaitsForNodes:
		return pinned, true
	case r.sitings == maxSitings || r.now < l.nextHold || r.now < l.app.yielded.until:
		return 0, false
	case o.kind == WaitsForNodes && r.lastAllowed != nil && r.lastAllowed.outranks(claimant(l, overtaken)):
		return 0, false
	default:
		return overtaken, !r.gathering[o.account] && r.isOvertaken(l, o) || r.isHeldOff(l, o)
	}
}

// isPinned reports whether l is for asks with a required node.
func (l *line) isPinned() bool { return l.gang == nil && l.need.kinds[0].requiredNode != "" }
