package engine

import (
	"fmt"
	"slices"
	"time"
)

// Explanation is why a pod, or the next pod of an application, is not placed.
type Explanation struct {
	Application, Queue string
	// Pod is the key of the pod explained. It is empty for an application with no ask.
	Pod, PodName string
	// Node is set if the pod is placed, and then nothing below is.
	Node string
	// Reason has Kind 0 if nothing waits.
	Reason Reason
	// ApplicationsAhead and AsksAhead count what waits in the same queue and has an earlier turn.
	ApplicationsAhead, AsksAhead int
	// HeldOn lists the nodes on which room is kept for it, and Holds says that room or quota is.
	HeldOn []string
	Holds  bool
	// Gang is set for the member of a gang, and for an application that has one.
	Gang *GangProgress
	// PreemptionHelps says that evictions would let it run, now or after the delay. Preemption says how, or why not.
	PreemptionHelps bool
	Preemption      string
}

// GangProgress is where a gang stands.
type GangProgress struct {
	GangMemo
	Hard   bool
	Groups []GroupProgress
}

// GroupProgress counts the members of a task group.
type GroupProgress struct {
	Name                                string
	Min, Placed, Waiting, Held, Missing int
}

// Explain says why a pod waits. It runs the code that decides, and changes no decision.
func (e *Engine) Explain(key string) (Explanation, bool) {
	p := e.pods.Get(key)
	if p == nil {
		return Explanation{}, false
	}
	e.refresh()
	return e.explain(p.app, p, p.waitsIn()), true
}

// ExplainApplication says why the application's next ask, or its gang, waits.
func (e *Engine) ExplainApplication(id string) (Explanation, bool) {
	app := e.apps[id]
	if app == nil || app.State == Ended {
		return Explanation{}, false
	}
	e.refresh()
	p := app.nextAsk()
	l := p.waitsIn()
	if g := app.gang; p == nil && g != nil && g.Phase == GangWaiting {
		l = g.line
	}
	return e.explain(app, p, l), true
}

// nextAsk returns the ask of app with the earliest turn, one that can be tried if there is any, or nil.
func (app *application) nextAsk() *pod {
	var next *pod
	for _, p := range app.pods {
		if p.host == nil && (next == nil || next.benched && !p.benched || next.benched == p.benched && p.Before(next)) {
			next = p
		}
	}
	return next
}

// waitsIn returns the line on which the turn of p, which may be nil, depends.
func (p *pod) waitsIn() *line {
	switch {
	case p == nil || p.host != nil || p.benched:
		return nil
	case p.line != nil:
		return p.line
	default:
		return p.group.gang.line
	}
}

func (e *Engine) explain(app *application, p *pod, l *line) Explanation {
	var x Explanation
	if app != nil {
		x.Application, x.Queue = app.ID, app.Queue
		if app.gang != nil && (p == nil || p.group != nil) {
			x.Gang = app.gang.progress()
		}
	}
	if p != nil {
		x.Pod, x.PodName = p.key, p.title()
	}
	switch {
	case p != nil && p.host != nil:
		x.Node = p.host.Name
	case p != nil && p.benched:
		x.Reason = e.benchReason(p)
	case l != nil:
		e.newReview().explainLine(&x, l, p)
	case p == nil && !e.maySchedule(app):
		x.Reason = Reason{Kind: WaitsForQueue, Detail: e.whyNotScheduled(app)}
	case p == nil && app.gang != nil && app.gang.line != nil:
		x.noteHolds(app.gang.line)
	}
	return x
}

func (r *review) explainLine(x *Explanation, l *line, p *pod) {
	x.ApplicationsAhead, x.AsksAhead = l.countAhead(p)
	x.noteHolds(l)
	var o obstacle
	x.Reason, o = r.reasonNow(l, p)
	x.PreemptionHelps, x.Preemption = r.explainPreemption(l, o)
}

func (x *Explanation) noteHolds(l *line) {
	if h := l.holder; h != nil {
		x.Holds = true
		for _, hd := range h.holds {
			if hd.host != nil {
				x.HeldOn = append(x.HeldOn, hd.host.Name)
			}
		}
		slices.Sort(x.HeldOn)
		x.HeldOn = slices.Compact(x.HeldOn)
	}
}

// reasonNow returns why p, which may be nil, waits in l, and what is in its way.
func (r *review) reasonNow(l *line, p *pod) (Reason, obstacle) {
	o := obstacle{kind: WaitsForGang}
	if len(l.members()) > 0 {
		o = r.obstacleTo(l)
	}
	// Whether it is within its ration depends on all that waits, so that is the last review's word.
	needsNodes := p != nil && p.told.needsNodes || l.gang != nil && l.gang.told.NeedsNodes
	return r.reason(l, verdict{account: o.account, kind: o.kind, needsNodes: needsNodes}), o
}

func (l *line) countAhead(p *pod) (apps, asks int) {
	for _, app := range l.app.queue.apps {
		if len(app.lines) > 0 && app.Before(l.app) {
			apps++
			asks += len(app.pods) - app.placed
		}
	}
	for _, other := range l.app.pods {
		if p != nil && other.host == nil && !other.benched && other.Before(p) {
			asks++
		}
	}
	return apps, asks
}

func (r *review) explainPreemption(l *line, o obstacle) (bool, string) {
	if o.kind == WaitsForVictims {
		return true, "the pods in its way are shutting down"
	}
	p, whyNot := r.preemptionFor(l, o)
	if p == nil {
		return false, whyNot
	}
	found, ok := p.plan()
	if !ok {
		return false, "no pods that it may evict would make enough room"
	}
	victims := 0
	for _, u := range found.victims {
		victims += len(u.pods)
	}
	text := fmt.Sprintf("evicting %d of the running pods would make room", victims)
	if wait := time.Duration(p.startsAt() - r.now); wait > 0 {
		text += fmt.Sprintf("; the preemption delay ends in %s", wait.Round(time.Second))
	}
	return true, text
}

func (g *gang) progress() *GangProgress {
	progress, missing := &GangProgress{GangMemo: g.GangMemo, Hard: g.spec.Hard}, g.missing()
	for _, group := range g.groups {
		progress.Groups = append(progress.Groups, GroupProgress{
			Name: group.name, Min: group.min, Placed: group.placed,
			Waiting: group.waiting.Len() + group.benched, Held: group.owed, Missing: missing[group.name],
		})
	}
	return progress
}
