package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// verdict is the part of a [Reason] whose change is worth telling the shim of.
type verdict struct {
	account    *account
	kind       ReasonKind
	needsNodes bool
	// outdated marks a verdict whose words no longer hold, so that it equals no new one.
	outdated bool
}

// survey is the gist of why no node took a line, and after how many changes of nodes.
type survey struct {
	gist        string
	nodeChanges uint64
}

// benchReason says why p cannot be tried at all. Its Kind is 0 if it can.
func (e *Engine) benchReason(p *pod) Reason {
	switch r := p.details(); {
	case r.doomed:
		return Reason{Kind: GangTimedOut}
	case !e.maySchedule(p.app):
		return Reason{Kind: WaitsForQueue, Detail: e.whyNotScheduled(p.app)}
	case r.blocked != "":
		return Reason{Kind: WaitsForShim, Detail: r.blocked}
	case r.backoff != "":
		return Reason{Kind: WaitsForBackoff, Detail: r.backoff}
	default:
		return Reason{}
	}
}

func (e *Engine) maySchedule(app *application) bool { return app.isSettled() && e.partition != nil }

func (e *Engine) whyNotScheduled(app *application) string {
	if app.Rejection != "" {
		return app.Rejection
	}
	return e.closed
}

// tellBenched tells the asks that were benched since the last review why, unless they know.
func (r *review) tellBenched() {
	var pods []*pod
	var shared Reason
	drain(&r.reviews.benched, func(p *pod) {
		if !p.benched {
			return
		}
		why := r.benchReason(p)
		if p.told.kind == why.Kind && p.details().toldDetail == why.Detail {
			return
		}
		if why != shared {
			r.say(pods, shared)
			pods, shared = nil, why
		}
		p.told, p.edit().toldDetail = verdict{kind: why.Kind}, why.Detail
		pods = append(pods, p)
	})
	r.say(pods, shared)
}

// report tells the asks of l why they wait, if that is news.
func (r *review) report(l *line, o obstacle) {
	if o.kind == WaitsForNodes {
		r.surveyNodes(l)
	}
	within, cut := r.ration(l, o)
	inside := verdict{account: o.account, kind: o.kind, needsNodes: within > 0 && l.moreNodesWouldHelp(o)}
	outside := verdict{account: o.account, kind: o.kind}
	if o.account == nil && cut.kind != 0 {
		outside = verdict{account: cut.account, kind: cut.kind}
	}
	if within == 0 {
		inside = outside
	}
	if l.gang != nil {
		r.reportGang(l.gang, inside)
		return
	}
	if within > 0 && within < l.asks.Len() && inside != outside {
		asks := l.asks.Sorted()
		r.effort += costOfPassing * time.Duration(len(asks))
		r.tell(l, asks[:within], inside)
		r.tell(l, asks[within:], outside)
		l.untold = true
	} else if l.untold || l.told != inside {
		l.told, l.untold = inside, !r.tell(l, l.asks.Items(), inside)
	}
}

// surveyNodes has the asks of l told again if nodes have changed so that something else is now
// in their way. It takes at most half of a stint, so that it never holds up a first reason.
func (r *review) surveyNodes(l *line) {
	before := l.survey
	if before.gist != "" && before.nodeChanges == r.reviews.nodeChanges {
		return
	}
	if r.spent > stint/2 {
		r.again(r.now)
		return
	}
	l.survey = survey{gist: r.reason(l, verdict{kind: WaitsForNodes}).Nodes.gist(), nodeChanges: r.reviews.nodeChanges}
	if before.gist == "" || before.gist == l.survey.gist {
		return
	}
	asks := l.asks.Items()
	if l.gang != nil {
		asks = l.gang.members
	}
	for _, p := range asks {
		p.told.outdated = p.told.kind == WaitsForNodes
	}
	l.untold = true
}

func (l *line) moreNodesWouldHelp(o obstacle) bool {
	// A queue's quota is in the way of what is within its ration only if the live nodes set it.
	if o.kind != WaitsForNodes && o.kind != WaitsForQueueQuota {
		return false
	}
	return l.gang != nil || !l.isPinned() && !l.need.kinds[0].profile.Nowhere()
}

func (r *review) reportGang(g *gang, v verdict) {
	var members, others []*pod
	for _, p := range g.members {
		if !p.standIn {
			members = append(members, p)
		}
	}
	for _, group := range g.groups {
		others = append(others, group.spare()...)
	}
	r.tell(g.line, members, v)
	r.tell(g.line, others, verdict{kind: WaitsForGang})
	if g.Phase == GangWaiting {
		r.tellNeed(g, v.needsNodes)
	}
}

// tellNeed tells the shim whether g lacks nodes, if that is news.
func (e *Engine) tellNeed(g *gang, needsNodes bool) {
	var missing map[string]int
	if needsNodes {
		missing = g.missing()
		e.startClock(g)
	}
	if needsNodes != g.told.NeedsNodes || !maps.Equal(missing, g.told.Missing) {
		g.told = GangNeed{Application: g.app.ID, NeedsNodes: needsNodes, Missing: missing}
		e.out.GangNeedsNodes(g.told)
	}
}

// tell gives a verdict to those among asks that do not have it. It reports
// false if it has put that off to the next review.
func (r *review) tell(l *line, asks []*pod, v verdict) bool {
	var news []*pod
	for _, p := range asks {
		// An ask that has never had to wait for anything but its turn is told nothing.
		if p.told != v && (v.kind != WaitsForTurn || p.told.kind != 0) {
			news = append(news, p)
		}
	}
	if len(news) == 0 {
		return true
	}
	if r.spent > stint {
		r.again(r.now)
		return false
	}
	for _, p := range news {
		p.told = v
	}
	r.effort += costOfPod * time.Duration(len(news))
	if v.kind == WaitsForApplicationSlot {
		r.record(event.Application, event.None, v.account.slotEvent(event.AppCannotRunQueue, event.AppCannotRunQuota), l.app.ID, "", nil)
	}
	r.say(news, r.reason(l, v))
	return true
}

func (a *account) slotEvent(ofQueue, ofUserOrGroup event.Detail) event.Detail {
	if a.owner == WaitsForQueueQuota {
		return ofQueue
	}
	return ofUserOrGroup
}

func (e *Engine) say(pods []*pod, why Reason) {
	if len(pods) == 0 {
		return
	}
	keys, text := make([]string, len(pods)), why.String()
	for i, p := range pods {
		keys[i] = p.key
		e.recordText(event.Request, event.None, event.NoDetail, p.key, p.app.ID, text)
	}
	e.out.Wait(keys, why)
}

// demand is what waiting work would add to an account, if there were nodes for it.
type demand struct {
	size resource.Amount
	apps int
}

// ration returns how many asks of l, or for a gang whether it, would get quota after the
// lines before it, and if not all would, the limit that stops the rest. Only that many are
// worth new nodes. Limits that new nodes would raise do not count.
func (r *review) ration(l *line, o obstacle) (int, obstacle) {
	switch {
	case o.kind == WaitsForGang:
		return 1, obstacle{}
	case l.holder != nil:
		// Its holds are already charged.
		if a := o.account; a != nil && !a.firm.Admits(r.usedAbove(l.holder, a, now), l.need.size) {
			return 0, o
		}
		return 1, obstacle{}
	}
	app, size := l.app, l.need.size
	within, starts := max(1, l.asks.Len()), !app.admitted && !r.starting[app]
	var cut obstacle
	var limited []*demand
	for _, a := range app.accounts {
		if a.firm.IsUnlimited() && a.maxApps == 0 {
			continue
		}
		d := r.demandOn(a)
		limited = append(limited, d)
		if starts && a.maxApps > 0 && a.admitted+d.apps >= a.maxApps {
			return 0, obstacle{WaitsForApplicationSlot, a}
		}
		for i, bound := range a.firm.All {
			if v := size.At(i); v > 0 {
				if fit := max(0, bound-a.used.At(i)-d.size.At(i)) / v; fit < int64(within) {
					within, cut = int(fit), obstacle{a.owner, a}
				}
			}
		}
	}
	for _, d := range limited {
		if d.size.AddTimes(size, int64(within)); starts && within > 0 {
			d.apps++
			r.starting[app] = true
		}
	}
	return within, cut
}

func (r *review) demandOn(a *account) *demand {
	d := r.demands[a]
	if d == nil {
		d = &demand{}
		r.demands[a] = d
	}
	return d
}

// spare returns the waiting members of group that the gang's next attempt does not include.
func (group *taskGroup) spare() []*pod {
	if group.waiting.Len() <= group.mustered {
		return nil
	}
	return slices.Clone(group.waiting.Sorted()[group.mustered:])
}
