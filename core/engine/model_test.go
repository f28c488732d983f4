package engine_test

import (
	"slices"

	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

// model is the rules of docs/scheduling.md, written the slow and obvious way: it adds up
// and sorts everything afresh for each decision. It is made anew from the shim's truth.
type model struct {
	*world
	// seats are all that takes room: placed pods, holds and, while a gang is fitted, its members.
	seats []seat
	holds []engine.SeenHold
	// could is what was possible, in a model that is kept to judge a step by.
	could []attempt
}

// seat is a pod on a node, or room held for one.
type seat struct {
	*engine.Pod
	node string
	held bool
	upTo []engine.SeenLimit
	// holder is the place of a hold's holder among all holders.
	holder int
}

func (s seat) countsIn(path string, kind engine.ReasonKind) bool {
	return s.upTo == nil || slices.ContainsFunc(s.upTo, func(top engine.SeenLimit) bool { return top.Kind == kind && isUnder(path, top.Queue) })
}

func (w *world) model() *model {
	m := &model{world: w, holds: w.SeeHolds()}
	for _, p := range w.pods {
		if p.Node != "" {
			m.seats = append(m.seats, seat{Pod: p, node: p.Node})
		}
	}
	for _, h := range m.holds {
		p := w.pod(h.Pod)
		if p == nil {
			p = w.standIn(h.Application, h.Group)
			p.Shape = h.Shape
		}
		m.seats = append(m.seats, seat{Pod: p, node: h.Node, held: true, upTo: h.UpTo, holder: h.Holder})
	}
	return m
}

// without returns the model with some seats given up.
func (m *model) without(gone func(seat) bool) *model {
	return &model{world: m.world, holds: m.holds, seats: slices.DeleteFunc(slices.Clone(m.seats), gone)}
}

func (w *world) standIn(app, group string) *engine.Pod {
	groups := w.app(app).Gang.Groups
	g := groups[slices.IndexFunc(groups, func(g engine.TaskGroup) bool { return g.Name == group })]
	return &engine.Pod{Application: app, Shape: g.Shape, Namespace: g.Namespace, Labels: g.Labels, TaskGroup: group}
}

func (w *world) size(pods ...*engine.Pod) resource.Named {
	sum := resource.Named{}
	for _, p := range pods {
		for name, v := range w.shapes[p.Shape].Resources {
			sum[name] += v
		}
	}
	return sum
}

func (m *model) used(counts func(seat) bool) resource.Named {
	count := map[engine.ShapeID]int64{}
	for _, s := range m.seats {
		if counts(s) {
			count[s.Shape]++
		}
	}
	sum := resource.Named{}
	for shape, n := range count {
		for name, v := range m.shapes[shape].Resources {
			sum[name] += n * v
		}
	}
	return sum
}

func admits(limit, used, size resource.Named) bool {
	for name, bound := range limit {
		if size[name] > 0 && used[name]+size[name] > bound {
			return false
		}
	}
	return true
}
