package engine_test

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

func (w *world) asksOf(in func(app string) bool) []*engine.Pod {
	return slices.DeleteFunc(slices.Clone(w.pods), func(p *engine.Pod) bool { return p.Node != "" || !in(p.Application) })
}

func (w *world) asksIn(path string) []*engine.Pod {
	return w.asksOf(func(app string) bool { return isUnder(w.queueOf(app), path) })
}

func (w *world) children(path string) []string {
	var children []string
	for _, app := range w.apps {
		for q := w.queueOf(app.ID); q != ""; q = parentOf(q) {
			if parentOf(q) == path && !slices.Contains(children, q) {
				children = append(children, q)
			}
		}
	}
	return children
}

func highestPriority(asks []*engine.Pod) int64 {
	highest := int64(math.MinInt32)
	for _, p := range asks {
		highest = max(highest, int64(p.Priority))
	}
	return highest
}

func (w *world) priority(path string) int64 {
	properties := w.properties(path)
	if len(w.asksIn(path)) == 0 {
		return math.MinInt32
	}
	if properties.PriorityFence {
		return int64(properties.PriorityOffset)
	}
	highest := highestPriority(w.asksOf(func(app string) bool { return w.queueOf(app) == path }))
	for _, child := range w.children(path) {
		highest = max(highest, w.priority(child))
	}
	return highest + int64(properties.PriorityOffset)
}

// turns returns the applications below path in the order of their turns.
func (m *model) turns(path string) []string {
	properties := m.properties(path)
	either := func(priority, position int) int {
		if properties.PriorityFirst {
			return cmp.Or(priority, position)
		}
		return cmp.Or(position, priority)
	}
	var apps []string
	for _, app := range m.apps {
		if m.queueOf(app.ID) == path {
			apps = append(apps, app.ID)
		}
	}
	slices.SortStableFunc(apps, func(a, b string) int {
		priority := func(id string) int64 { return highestPriority(m.asksOf(func(app string) bool { return app == id })) }
		share := func(id string) float64 {
			return m.share(path, m.used(func(s seat) bool { return s.Application == id && s.upTo == nil }))
		}
		age := cmp.Compare(m.submitted(a), m.submitted(b))
		position := age
		if properties.ApplicationSort == "fair" {
			position = cmp.Compare(share(a), share(b))
		}
		return cmp.Or(either(cmp.Compare(priority(b), priority(a)), position), age)
	})
	children := m.children(path)
	slices.SortFunc(children, func(a, b string) int {
		return cmp.Or(
			either(cmp.Compare(m.priority(b), m.priority(a)), cmp.Compare(m.share(a, m.usedIn(a)), m.share(b, m.usedIn(b)))),
			cmp.Compare(len(m.asksIn(b)), len(m.asksIn(a))),
			cmp.Compare(a, b))
	})
	for _, child := range children {
		apps = append(apps, m.turns(child)...)
	}
	return apps
}

func (w *world) submitted(app string) engine.Time {
	record, _ := w.SeeRecord(app)
	return record.Submitted
}

func byTurn(a, b *engine.Pod) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Created, b.Created))
}

// attempt is an ask or a gang, and the nodes that its pods get.
type attempt struct {
	app     string
	isGang  bool
	members []*engine.Pod
	nodes   []string
}

// possible returns all that could be placed now, in the order of their turns.
func (m *model) possible() []attempt {
	var possible []attempt
	for _, app := range m.turns("root") {
		for _, a := range slices.CompactFunc(m.attemptsOf(app), m.areAlike) {
			if !m.withinLimits(app, m.size(a.members...)) {
				continue
			}
			if a.nodes = m.fit(a.members); a.nodes != nil {
				possible = append(possible, a)
			}
		}
	}
	return possible
}

// areAlike reports whether two asks of one application must fare the same.
func (m *model) areAlike(a, b attempt) bool {
	p, q := a.members[0], b.members[0]
	return !a.isGang && !b.isGang && p.Shape == q.Shape && p.Namespace == q.Namespace && slices.Equal(p.Labels, q.Labels) &&
		p.RequiredNode == q.RequiredNode && m.refusals[p.Key].count+m.refusals[q.Key].count == 0
}

func (m *model) attemptsOf(app string) []attempt {
	asks := slices.DeleteFunc(m.asksOf(func(id string) bool { return id == app }), func(p *engine.Pod) bool {
		return p.Blocked != "" || m.now < m.refusals[p.Key].backoffEnds || m.SeeDoomed(p.Key)
	})
	slices.SortStableFunc(asks, byTurn)
	var attempts []attempt
	for _, p := range asks {
		holds := slices.ContainsFunc(m.holds, func(h engine.SeenHold) bool { return h.Pod == p.Key })
		if !holds && (p.TaskGroup == "" || m.SeeInLine(p.Key)) {
			attempts = append(attempts, attempt{app: app, members: []*engine.Pod{p}})
		}
	}
	if m.SeeGangReady(app) {
		attempts = append(attempts, attempt{app: app, isGang: true, members: m.members(app, asks)})
	}
	return attempts
}

// members returns the pods that a gang must fit, in the order of fitting.
func (m *model) members(app string, asks []*engine.Pod) []*engine.Pod {
	var members []*engine.Pod
	for _, group := range m.app(app).Gang.Groups {
		needed := group.Min - m.running(app, group.Name)
		for _, p := range asks {
			if p.TaskGroup == group.Name && needed > 0 {
				members, needed = append(members, p), needed-1
			}
		}
		for range needed {
			members = append(members, m.standIn(app, group.Name))
		}
	}
	slices.SortStableFunc(members, func(a, b *engine.Pod) int {
		key := func(p *engine.Pod) []int64 {
			size, leads := m.size(p), int64(1)
			if len(hard(m.shapes[p.Shape].Constraints.Affinity)) > 0 {
				leads = 0
			}
			return []int64{leads, min(size[gpu], 1), size[resource.VCore], size[resource.Memory], size[gpu]}
		}
		return slices.Compare(key(b), key(a))
	})
	return members
}

func (w *world) running(app, group string) (n int) {
	for _, p := range w.pods {
		if p.Application == app && p.TaskGroup == group && p.Node != "" && p.LeavesAt == 0 {
			n++
		}
	}
	return n
}

// fit returns a node for each of members in turn, or nil.
func (m *model) fit(members []*engine.Pod) []string {
	spoilt := m.without(func(seat) bool { return false })
	for range 16 {
		nodes := spoilt.fitGreedily(members)
		if len(nodes) == len(members) {
			return nodes
		}
		if len(nodes) == 0 || len(hard(m.shapes[members[len(nodes)].Shape].Constraints.Affinity)) == 0 {
			break
		}
		for i, node := range nodes {
			spoilt.seats = append(spoilt.seats, seat{Pod: members[i], node: node, held: true})
		}
	}
	return nil
}

// fitGreedily returns nodes for the members up to the first that finds none.
func (m *model) fitGreedily(members []*engine.Pod) (nodes []string) {
	trial := m.without(func(seat) bool { return false })
	for _, p := range members {
		node := trial.choose(p)
		if node == "" {
			break
		}
		nodes, trial.seats = append(nodes, node), append(trial.seats, seat{Pod: p, node: node})
	}
	return nodes
}
