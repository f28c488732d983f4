package engine

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// coverShare caps holds that are gathering room: beyond the first holder, one node in this many.
	coverShare = 10
	// firstPatience is how long a hold may gain nothing before it moves. It doubles with each
	// move, or pods that all outlast it would keep the holder moving for ever.
	firstPatience = 5 * time.Minute
	// lastingHold is the age at which the shim is told of a hold.
	lastingHold = 5 * time.Second
)

// stall measures the progress of a holder.
type stall struct {
	// quota is the account that the holder waits for, or nil if it waits for nodes.
	quota *account
	// closest is the least that it has lacked.
	closest  float64
	deadline Time
	moves    int
}

// tendHolders checks that each holder still holds what it can use, where that can come free.
func (r *review) tendHolders() {
	for _, h := range slices.Clone(r.holders) {
		r.effort += costOfLine + costOfSite*time.Duration(len(h.holds))
		if h.claim() == preemptor && !r.isAssured(h) {
			h = r.demote(h)
		}
		if h.claim() == startedGang {
			r.holdForMembers(h)
			r.replant(h)
			continue
		}
		size := h.line.need.size
		switch o := r.limitFor(h, size, now); {
		case o.kind != 0 && r.limitFor(h, size, ever).kind != 0:
			r.dismiss(h)
		case o.kind != 0:
			r.tendQuota(h, o.account)
		case !r.replant(h):
			r.dismiss(h)
		default:
			r.watchProgress(h)
		}
	}
	r.trimHolders()
	r.stirred = true // A pod may have come that a holder's affinity was waiting for.
}

// isAssured reports whether h will run once the pods that are leaving have gone.
func (e *Engine) isAssured(h *holder) bool {
	need := h.line.need
	if !h.hasRoom(soon) || e.limitFor(h, need.size, soon).kind != 0 {
		return false
	}
	if !slices.ContainsFunc(need.kinds, func(k *kind) bool { return k.profile.Social() }) {
		return true
	}
	t := e.try()
	defer t.rollBack()
	for _, hd := range h.holds {
		t.liftLeaving(hd.host)
	}
	return len(e.fit(t, h.line)) == len(h.holds)
}

// demote ranks a preemptor whose plan has failed as an ordinary holder, which may plan again.
func (e *Engine) demote(h *holder) *holder {
	why := overtaken
	if h.line.isPinned() {
		why = pinned
	}
	return e.hold(h.line, why, h.hosts()).holder
}

// replant finds nodes for the holds of h that have none that could ever do. It reports whether all have one.
func (r *review) replant(h *holder) bool {
	if h.hasRoom(ever) {
		return true
	}
	s := r.siting(h)
	r.resite(h, func(hd *hold) bool { return !hd.hasRoom(ever) }, func(hd *hold) *host { return s.closest(hd.kind) })
	return h.hasRoom(ever)
}

// watchProgress moves the holds of a holder that has long come no closer to its room.
func (r *review) watchProgress(h *holder) {
	gap := 0.0
	for _, hd := range h.holds {
		gap += hd.host.gap(h, hd.kind.size, 0, now)
	}
	st := &h.stall
	if st.quota != nil {
		*st = stall{}
	}
	switch {
	case st.deadline == 0 || gap < st.closest:
		st.closest = gap
	case r.now < st.deadline:
		r.again(st.deadline)
		return
	case gap == 0:
		r.dismiss(h) // It has its room, so a constraint is in the way, which no hold mends.
		return
	case h.claim() == overtaken:
		if r.moveOn(h) {
			st.closest = math.Inf(1)
		} else if st.moves > h.app.yielded.times {
			r.yield(h)
			r.dismiss(h)
			return
		}
		st.moves = min(st.moves+1, maxMoves)
	default:
		return
	}
	st.deadline = r.now.Add(firstPatience << st.moves)
	r.again(st.deadline)
}

// maxMoves keeps patience from overflowing.
const maxMoves = 16

// moveOn moves the holds of h that lack room to other nodes. It reports whether there were any to move to.
func (r *review) moveOn(h *holder) bool {
	s, before := r.siting(h), h.hosts()
	s.shunned = map[*host]bool{}
	for _, hd := range h.holds {
		s.shunned[hd.host] = s.shunned[hd.host] || !hd.hasRoom(now)
	}
	r.resite(h, func(hd *hold) bool { return !hd.hasRoom(now) }, func(hd *hold) *host {
		if to := s.closest(hd.kind); to != nil {
			return to
		}
		return hd.host
	})
	return !slices.Equal(h.hosts(), before)
}

// cover is the nodes that overtaken holders, taken in order, keep room on. The first such holder is free.
type cover struct {
	begun bool
	hosts map[*host]bool
	limit int
}

func (e *Engine) newCover() *cover {
	return &cover{hosts: map[*host]bool{}, limit: (e.index.Len() + coverShare - 1) / coverShare}
}

// add counts the hosts of one more holder, unless that would pass the limit.
func (c *cover) add(hosts []*host) bool {
	added := map[*host]bool{}
	for _, h := range hosts {
		if h != nil && !c.hosts[h] {
			added[h] = true
		}
	}
	if !c.begun {
		c.begun = len(added) > 0
		return true
	}
	if len(c.hosts)+len(added) > c.limit {
		return false
	}
	maps.Copy(c.hosts, added)
	return true
}

func (h *holder) hosts() []*host {
	hosts := make([]*host, len(h.holds))
	for i, hd := range h.holds {
		hosts[i] = hd.host
	}
	return hosts
}

// mayCover reports whether the cap leaves room for a new holder, after those that outrank it.
func (r *review) mayCover(candidate *holder, hosts []*host) bool {
	c := r.newCover()
	for _, h := range r.holders {
		if h.claim() == overtaken && h.outranks(candidate) {
			c.add(h.hosts())
		}
	}
	return c.add(hosts)
}

// trimHolders dismisses the overtaken holders that the cap has no room for.
func (r *review) trimHolders() {
	c := r.newCover()
	r.lastAllowed = nil
	for _, h := range slices.Clone(r.holders) {
		r.effort += costOfSite
		switch {
		case h.claim() != overtaken:
		case !c.add(h.hosts()):
			r.dismiss(h)
		case r.lastAllowed == nil && c.begun && len(c.hosts) == c.limit:
			r.lastAllowed = h
		}
	}
}

// markHeldHosts tells the shim which nodes have begun or ceased to have a lasting hold.
func (r *review) markHeldHosts() {
	lasting := map[string]bool{}
	for _, h := range r.holders {
		for _, hd := range h.holds {
			if at := hd.since.Add(lastingHold); hd.host != nil && (at <= r.now || r.reviews.heldHosts[hd.host.Name]) {
				lasting[hd.host.Name] = true
			} else if hd.host != nil {
				r.again(at)
			}
		}
	}
	tell := func(these, not map[string]bool, held bool) {
		for _, name := range slices.Sorted(maps.Keys(these)) {
			if !not[name] {
				r.out.HoldNode(name, held)
			}
		}
	}
	tell(r.reviews.heldHosts, lasting, false)
	tell(lasting, r.reviews.heldHosts, true)
	r.reviews.heldHosts = lasting
}
