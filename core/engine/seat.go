package engine

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/event"
)

// A refused pod waits firstBackoff, twice as long after each further refusal, and then
// keeps off the nodes that the refusal named for avoidFor.
const (
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	avoidFor     = time.Minute
)

// seat books p on h. It is the half of [Engine.arrive] that a change to a placed pod repeats.
func (e *Engine) seat(p *pod, h *host) {
	p.host = h
	enlist(&h.pods, p, podOnHost)
	e.book(p.app, p.kind, h, p.role, 1)
	p.kind.profile.Arrived()
	p.countPlaced(1)
	if p.app != nil {
		e.touch(p.app)
	}
	if p.group != nil {
		e.disturb(p.group.gang)
	}
}

func (e *Engine) unseat(p *pod) {
	h := p.host
	p.countPlaced(-1)
	e.book(p.app, p.kind, h, p.role, -1)
	delist(&h.pods, p, podOnHost)
	p.host = nil
	e.released(p.app, p.kind, h)
	if p.group != nil {
		e.disturb(p.group.gang)
	}
}

func (p *pod) countPlaced(delta int) {
	if p.app == nil {
		return
	}
	p.app.placed += delta
	if p.group != nil && p.role == running {
		p.group.placed += delta
	}
	if p.evicted {
		p.app.preempting.AddTimes(p.kind.size, int64(delta))
	}
}

// arrive puts p on h, whether by the engine's decision or on the shim's word.
func (e *Engine) arrive(p *pod, h *host, id PlacementID) {
	p.placement, p.placedAt, p.told = id, e.now, verdict{}
	if r := p.rare; r != nil && r.doomed {
		r.doomed = false
		p.app.doomed--
	}
	e.seat(p, h)
	e.recordUse(p, event.Add, event.AppAlloc)
}

// depart takes p off its host.
func (e *Engine) depart(p *pod) {
	h, detail := p.host, event.AllocCancel
	if p.evicted {
		detail = event.AllocPreempt
	} else if !h.present {
		detail = event.AllocNodeRemoved
	}
	e.recordUse(p, event.Remove, detail)
	if p.app != nil {
		e.countRelease(p)
	}
	e.unseat(p)
	p.role, p.evicted, p.placement = running, false, 0
	e.forgetIfUnused(h)
}

func (e *Engine) recordUse(p *pod, change event.Change, detail event.Detail) {
	app, size := p.app, p.kind.size
	if app == nil {
		e.record(event.Node, event.Set, event.NodeOccupied, p.host.Name, p.key, size)
		return
	}
	e.record(event.Application, change, detail, app.ID, p.key, size)
	e.record(event.Node, change, event.NodeAlloc, p.host.Name, p.key, size)
	e.record(event.UserGroup, change, event.UserResource, app.User.Name, app.Queue, size)
	if app.group != "" {
		e.record(event.UserGroup, change, event.GroupResource, app.group, app.Queue, size)
	}
}

// leave notes that a placed pod is shutting down, and should be gone by then.
func (e *Engine) leave(p *pod, by Time) {
	wasRunning := p.role == running
	e.redo(p, func() { p.role = leaving })
	r := p.edit()
	r.leavesAt = by
	e.setTimer(&r.timer, by.Add(leavingSlack), func() { e.redo(p, func() { p.role = overdue }) })
	if wasRunning && p.group != nil {
		e.memberLeft(p, p.fate(), nil)
	}
}

// leavingSlack is how long after its time a pod's going may take to be reported.
const leavingSlack = 10 * time.Second

// Refuse takes a placement back. The pod is tried again after a back-off.
func (e *Engine) Refuse(in Refusal) {
	p := e.pods.Get(in.Pod)
	if p == nil || p.app == nil || in.Placement == 0 || p.placement != in.Placement {
		return
	}
	e.history.Counts.Refused++
	h, revoked := p.host, p.evicted
	e.takeOut(p)
	e.backOff(p, in)
	if !revoked {
		p.edit().waste.refused(e.now)
	}
	if p.group != nil {
		if !h.present || slices.Contains(p.kind.avoided, h.Name) {
			h = nil
		}
		if !revoked {
			p.group.gang.waste.refused(e.now)
			e.memberLeft(p, refused, h)
		}
	}
	e.progress(p.app)
	e.changed()
}

func (e *Engine) backOff(p *pod, in Refusal) {
	r := p.edit()
	r.backoff = "the shim refused the last placement"
	if in.Reason != "" {
		r.backoff = in.Reason
	}
	wait := min(maxBackoff, firstBackoff<<min(r.refusals, 10))
	r.refusals++
	e.enqueue(p)

	avoided := slices.Concat(p.kind.avoided, in.AvoidNodes)
	slices.Sort(avoided)
	e.rekind(p, slices.Compact(avoided))

	e.setTimer(&r.timer, e.now.Add(wait), func() {
		e.redo(p, func() { r.backoff = "" })
		if len(p.kind.avoided) > 0 {
			e.setTimer(&r.timer, e.now.Add(avoidFor), func() { e.rekind(p, nil) })
		}
	})
}
