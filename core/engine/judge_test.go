package engine_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

// work runs the engine to rest one step at a time, and has the model judge each decision.
func (w *world) work() {
	for steps := 0; ; steps++ {
		if steps > 2000 {
			w.t.Fatalf("the engine does not come to rest")
		}
		w.judge(nil) // What timers and inputs have caused.
		before := w.model()
		more := w.step(before)
		w.judge(before)
		if !more {
			break
		}
	}
	w.check()
	m := w.model()
	if missed := slices.DeleteFunc(m.possible(), m.mayBeMissed); len(missed) > 0 && w.credit > 0 {
		w.t.Fatalf("at rest, though this fits: %s", missed[0])
	}
	for path, q := range w.SeeQueues() {
		if path != "root" && (!maps.Equal(q.Max, m.maximum(path)) || !maps.Equal(q.Guaranteed, m.guarantee(path))) {
			w.t.Fatalf("%s has max %v and guarantee %v, want %v and %v", path, q.Max, q.Guaranteed, m.maximum(path), m.guarantee(path))
		}
	}
}

func (w *world) step(before *model) bool {
	if w.credit > 0 && w.SeeWork() {
		before.could = before.possible()
	}
	return w.Schedule(1)
}

func (a attempt) String() string {
	var keys []string
	for _, p := range a.members {
		keys = append(keys, p.Key)
	}
	return fmt.Sprintf("%s %q on %v", a.app, keys, a.nodes)
}

// mayBeMissed reports whether a is a gang whose greedy fit can be helped by other work
// taking room. The engine tries it again only when room comes free.
func (m *model) mayBeMissed(a attempt) bool {
	return a.isGang && slices.ContainsFunc(m.pods, func(p *engine.Pod) bool { return m.isConstrained(p) }) ||
		slices.ContainsFunc(a.members, func(p *engine.Pod) bool { return a.isGang && (p.Shape != a.members[0].Shape || m.isConstrained(p)) })
}

func (w *world) isConstrained(p *engine.Pod) bool {
	spec := w.shapes[p.Shape].Constraints
	return len(spec.Affinity)+len(spec.AntiAffinity)+len(spec.Spread)+len(spec.Claims) > 0 || p.RequiredNode != "" || len(w.refusals[p.Key].avoids) > 0
}

// judge takes the decisions of one step. Before is the model as it stood then, or nil if no step was made.
func (w *world) judge(before *model) {
	var evictions []engine.Eviction
	for _, d := range w.take() {
		w.t.Logf("  %s", d)
		switch {
		case d.placement != nil:
			w.judgePlacements(before, w.pod(d.placement.Pod).Application, nil, *d.placement)
		case d.start != nil:
			w.judgePlacements(before, d.start.Application, d.start, d.start.Placements...)
		case d.eviction != nil:
			w.judgeVictim(*d.eviction)
			evictions = append(evictions, *d.eviction)
		case d.notice != nil && d.notice.Reason == "GangTimedOut" && !w.app(d.notice.Application).Gang.Hard:
			w.mayRunInPart[d.notice.Application] = true
		case d.ended != "" && !slices.ContainsFunc(w.pods, func(p *engine.Pod) bool { return p.Application == d.ended }):
			w.forget(d.ended)
		}
		w.accept(d)
		w.noteActivity()
	}
	for _, eviction := range evictions {
		w.judgePlan(eviction)
	}
	if before != nil {
		w.judgeHolds(before)
	}
}

func (w *world) judgePlacements(before *model, app string, start *engine.GangStart, placements ...engine.Placement) {
	if w.credit <= 0 {
		w.t.Fatalf("placed %v without credit", placements)
	}
	w.credit -= len(placements)
	w.seen["placement"]++
	w.placements++
	w.judgeWholeness(app, start, placements)

	isHolder := slices.ContainsFunc(before.holds, func(h engine.SeenHold) bool {
		if h.Application != app {
			return false
		}
		if start != nil {
			return h.Pod == "" || w.pod(h.Pod).TaskGroup != ""
		}
		return h.Pod == placements[0].Pod || h.Group != "" && h.Group == w.pod(placements[0].Pod).TaskGroup
	})
	if isHolder {
		w.seen["placement of a holder"]++
		w.judgeLegality(before, app, placements)
		return
	}
	got := map[string]string{}
	for _, p := range placements {
		got[p.Pod] = p.Node
	}
	// Within an application, a gang's turn against the other asks is not modelled.
	possible := slices.DeleteFunc(before.could, func(a attempt) bool {
		return a.app == app && a.isGang != (start != nil) || a.app != app && before.mayBeMissed(a)
	})
	if len(possible) == 0 {
		w.t.Fatalf("placed %v, but nothing fits", got)
	}
	want := map[string]string{}
	for i, p := range possible[0].members {
		if p.Key != "" {
			want[p.Key] = possible[0].nodes[i]
		}
	}
	if possible[0].app != app || !maps.Equal(got, want) {
		w.t.Fatalf("placed %s %v, want %s", app, got, possible[0])
	}
}

// judgeLegality checks placements that go ahead of the order: they must fit beside the pods that are there.
func (w *world) judgeLegality(before *model, app string, placements []engine.Placement) {
	m := &model{world: w, holds: before.holds}
	for _, p := range w.pods {
		if p.Node != "" {
			m.seats = append(m.seats, seat{Pod: p, node: p.Node})
		}
	}
	for _, placement := range placements {
		p, n := w.pod(placement.Pod), w.nodes[placement.Node]
		// A gang's affinity and spread were judged with its missing members standing in.
		if fits := m.takes(n, p) || p.TaskGroup != "" && m.hasRoom(n, p) && w.isConstrained(p); !fits || !m.withinLimits(app, w.size(p)) {
			w.t.Fatalf("%s does not fit on %s or within its limits", p.Key, n.Name)
		}
		m.seats = append(m.seats, seat{Pod: p, node: n.Name})
	}
}

// judgeWholeness checks that no gang starts in part.
func (w *world) judgeWholeness(app string, start *engine.GangStart, placements []engine.Placement) {
	gang := w.app(app).Gang
	if start == nil {
		isMember := gang != nil && w.pod(placements[0].Pod).TaskGroup != ""
		if isMember && !w.mayRunInPart[app] && slices.ContainsFunc(gang.Groups, func(g engine.TaskGroup) bool { return g.Min > 0 }) {
			w.t.Fatalf("%s is placed before its gang has started", placements[0].Pod)
		}
		return
	}
	w.seen["gang start"]++
	w.mayRunInPart[app] = true
	for _, group := range gang.Groups {
		n := w.running(app, group.Name) + start.Missing[group.Name]
		for _, p := range placements {
			if w.pod(p.Pod).TaskGroup == group.Name {
				n++
			}
		}
		if n < group.Min {
			w.t.Fatalf("%s starts with %d of the %d members of %s", app, n, group.Min, group.Name)
		}
	}
}

// judgeVictim checks the laws of preemption.
func (w *world) judgeVictim(e engine.Eviction) {
	w.seen[fmt.Sprint("eviction of cause ", e.Cause)]++
	victim := w.pod(e.Pod)
	from := w.queueOf(victim.Application)
	if victim.Node == "" || victim.LeavesAt != 0 || victim.RequiredNode != "" || from == "" {
		w.t.Fatalf("%s must never be a victim", victim.Key)
	}
	if e.Cause == engine.ForRequiredNode {
		// A gang that goes whole has members elsewhere.
		if asker := w.pod(e.ForPod); asker.RequiredNode != victim.Node && victim.TaskGroup == "" || asker.Priority < victim.Priority {
			w.t.Fatalf("%s may not evict %s", asker.Key, victim.Key)
		}
		return
	}
	if w.properties(from).PreemptionDisabled {
		w.t.Fatalf("%s is evicted from a queue that forbids it", victim.Key)
	}
	asking := w.queueOf(e.ForApplication)
	if e.Cause == engine.ForGuarantee {
		w.judgeAsker(e, asking, from)
	}
	staying := w.staying()
	for path := from; path != "root" && !isUnder(asking, path) && (asking != "" || path == from); path = parentOf(path) {
		for name, guaranteed := range w.guarantee(path) {
			if used := staying.usedIn(path)[name]; used >= guaranteed && used-w.size(victim)[name] < guaranteed {
				w.t.Fatalf("evicting %s takes %s below its guarantee of %s", victim.Key, path, name)
			}
		}
	}
}

// staying returns a model of the pods that are placed and not leaving.
func (w *world) staying() *model {
	return w.model().without(func(s seat) bool { return s.held || s.LeavesAt != 0 })
}

func (w *world) judgeAsker(e engine.Eviction, asking, from string) {
	entitled := false
	priority, shared := int64(math.MaxInt32), asking
	if e.ForPod != "" {
		priority = int64(w.pod(e.ForPod).Priority)
	}
	for ; !isUnder(from, shared); shared = parentOf(shared) {
		properties := w.properties(shared)
		if properties.PreemptionFence {
			w.t.Fatalf("%s is evicted across the fence of %s", e.Pod, shared)
		}
		if properties.PriorityFence {
			priority = 0
		}
		priority += int64(properties.PriorityOffset)
		if guarantee := w.guarantee(shared); len(guarantee) > 0 && !entitled {
			entitled = e.ForPod == "" || admits(guarantee, w.staying().usedIn(shared), w.size(w.pod(e.ForPod)))
		}
	}
	if !entitled {
		w.t.Fatalf("%s is evicted for %s, which no guarantee covers", e.Pod, e.ForApplication)
	}
	shown := int64(w.pod(e.Pod).Priority)
	for path := from; path != shared; path = parentOf(path) {
		if w.properties(path).PriorityFence {
			shown = 0
		}
		shown += int64(w.properties(path).PriorityOffset)
	}
	if shown > priority {
		w.t.Fatalf("%s of priority %d is evicted for priority %d", e.Pod, shown, priority)
	}
}

// judgePlan checks that a placement can follow an eviction: once the pods that are leaving
// have gone, the asker fits on the nodes held for it, unless a higher holder has taken them.
func (w *world) judgePlan(e engine.Eviction) {
	if e.Cause == engine.ForQuota {
		return
	}
	m := w.model()
	isAsker := func(s seat) bool {
		return s.held && s.Application == e.ForApplication && (s.Key == e.ForPod || e.ForPod == "" && s.TaskGroup != "")
	}
	first := slices.IndexFunc(m.seats, isAsker)
	if first < 0 {
		w.t.Fatalf("%s is evicted, but nothing is held for %s", e.Pod, e.ForApplication)
	}
	then := m.without(func(s seat) bool { return s.held || s.LeavesAt != 0 })
	for _, s := range m.seats {
		if !isAsker(s) || s.holder != m.seats[first].holder {
			continue
		}
		if !then.hasRoom(w.nodes[s.node], s.Pod) || !then.withinLimits(s.Application, w.size(s.Pod)) {
			w.t.Fatalf("%s is evicted, but %s would still not run", e.Pod, e.ForApplication)
		}
		then.seats = append(then.seats, s)
	}
}

// judgeHolds checks that an ask begins to hold only what it could use, with cause, and within the cap.
func (w *world) judgeHolds(before *model) {
	m := w.model()
	first, covered := -1, map[string]bool{}
	for _, h := range m.holds {
		if !h.Overtaken {
			continue
		}
		if first < 0 && h.Node != "" {
			first = h.Holder
		}
		isNew := !slices.ContainsFunc(before.holds, func(old engine.SeenHold) bool {
			return old.Application == h.Application && (old.Pod == h.Pod || h.Pod == "")
		})
		if h.Node != "" && h.Holder != first {
			covered[h.Node] = true
		}
		if !isNew || h.Pod == "" || w.pod(h.Pod).TaskGroup != "" {
			continue
		}
		w.seen["hold"]++
		p := w.pod(h.Pod)
		// The lower holder may be of the same review, since its hold can make its turn the later one.
		outranks := slices.ContainsFunc(slices.Concat(before.holds, m.holds), func(old engine.SeenHold) bool { return old.Pod == "" || w.pod(old.Pod).Priority < p.Priority })
		if w.placements == w.placedBefore[p.Key] && !outranks {
			w.t.Fatalf("%s holds, but nothing has overtaken it", p.Key)
		}
		lasting := m.without(func(s seat) bool { return s.held || s.LeavesAt != 0 || s.Application != "" && s.RequiredNode == "" })
		if h.Node != "" && !lasting.hasRoom(w.nodes[h.Node], p) || !admits(w.ceiling(w.queueOf(p.Application)), resource.Named{}, w.size(p)) {
			w.t.Fatalf("%s holds what it could never use", p.Key)
		}
		if limit := (len(w.nodes) + 9) / 10; len(covered) > limit {
			w.t.Fatalf("holds beyond the first cover %d nodes, more than %d", len(covered), limit)
		}
	}
}

// comeToRest stops all input but what the engine's decisions cause: victims end, and are
// made again, as a controller would. The evictions must stop.
func (w *world) comeToRest() {
	w.grant(10_000)
	for round := 0; ; round++ {
		w.pass(40*time.Second, w.work)
		leaving := slices.DeleteFunc(slices.Clone(w.pods), func(p *engine.Pod) bool { return p.LeavesAt == 0 })
		if len(leaving) == 0 && round > 1 {
			return
		}
		if round > 30 {
			w.t.Fatalf("still evicting %s", leaving[0].Key)
		}
		for _, p := range leaving {
			again := *p
			if w.endPod(p.Key); again.Application != "" {
				again.Key, again.Node, again.Placement, again.LeavesAt, again.Created = w.newKey(), "", 0, 0, w.now
				w.addPod(again)
			}
		}
	}
}
