package engine

import (
	"math"
	"slices"
	"time"
)

const (
	// firstPatience is how long a hold may gain nothing before it moves. It doubles with each
	// move, or pods that all outlast it would keep the holder moving for ever.
	firstPatience = 5 * time.Minute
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
		st.moves = min(st.moves+1, maxDoublings)
	default:
		return
	}
	st.deadline = r.now.Add(firstPatience << st.moves)
	r.again(st.deadline)
}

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
