package engine_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/config"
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
	// upTo is set for a hold that counts only in that queue and those below it, against one kind of limit.
	upTo    string
	against engine.ReasonKind
	// holder is the place of a hold's holder among all holders.
	holder int
}

func (s seat) countsIn(path string, kind engine.ReasonKind) bool {
	return s.upTo == "" || s.against == kind && isUnder(path, s.upTo)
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
		m.seats = append(m.seats, seat{Pod: p, node: h.Node, held: true, upTo: h.UpTo, against: h.Against, holder: h.Holder})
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

// Queues.

func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

func isUnder(path, ancestor string) bool {
	return path == ancestor || strings.HasPrefix(path, ancestor+".")
}

func (w *world) queueOf(app string) string {
	if record, placed := w.SeeRecord(app); placed {
		return record.Queue
	}
	return ""
}

func (m *model) usedIn(path string) resource.Named {
	return m.used(func(s seat) bool {
		return isUnder(m.queueOf(s.Application), path) && s.countsIn(path, engine.WaitsForQueueQuota)
	})
}

func (w *world) settings(path string) config.Settings {
	if q := w.queues[path]; q != nil {
		return q.Settings
	}
	if template := w.queues["root"].Template; template != nil && strings.HasPrefix(path, "root.dynamic") {
		return *template
	}
	return config.Settings{}
}

func (w *world) properties(path string) config.Properties {
	if path == "" {
		return config.DefaultProperties()
	}
	if _, ok := w.parsed[path]; !ok {
		w.parsed[path] = w.properties(parentOf(path)).Child(w.settings(path).Properties)
	}
	return w.parsed[path]
}

func (w *world) capacity() resource.Named {
	sum := resource.Named{}
	for _, n := range w.nodes {
		for name, v := range n.Capacity {
			sum[name] += v
		}
	}
	return sum
}

// ceiling is the nearest maximum on the path, in each resource.
func (w *world) ceiling(path string) resource.Named {
	if path == "root" {
		return resource.Named{}
	}
	ceiling := w.ceiling(parentOf(path))
	maps.Copy(ceiling, w.maximum(path))
	return ceiling
}

func (w *world) maximum(path string) resource.Named {
	own := resource.Named{}
	for name, quota := range w.settings(path).Max {
		if above, ok := w.ceiling(parentOf(path))[name]; ok {
			own[name] = min(quota.Of(above), above)
		} else {
			own[name] = quota.Of(w.capacity()[name])
		}
	}
	return own
}

// guaranteeBase is what the queue at path has to share among its children.
func (w *world) guaranteeBase(path, name string) (int64, bool) {
	if path == "root" {
		return w.capacity()[name], w.capacity()[name] > 0
	}
	if own, ok := w.guarantee(path)[name]; ok {
		return own, true
	}
	base, ok := w.guaranteeBase(parentOf(path), name)
	if ceiling, capped := w.ceiling(path)[name]; capped && (!ok || ceiling < base) {
		return ceiling, true
	}
	return base, ok
}

func (w *world) guarantee(path string) resource.Named {
	own := resource.Named{}
	for name, quota := range w.settings(path).Guaranteed {
		parent := parentOf(path)
		base, _ := w.guaranteeBase(parent, name)
		own[name] = quota.Of(base)
		_, elastic := w.guarantee(parent)[name]
		var promised int64
		for _, sibling := range w.listedChildren(parent) {
			promised += sibling.Guaranteed[name].Of(base)
			elastic = elastic || sibling.Guaranteed[name].Relative && sibling.Guaranteed[name].Of(base) > 0
		}
		if elastic && promised > base && slices.Contains(w.listedChildren(parent), w.queues[path]) {
			own[name] = own[name] * base / promised
		}
		if ceiling, ok := w.ceiling(path)[name]; ok {
			own[name] = min(own[name], ceiling)
		}
	}
	return own
}

func (w *world) listedChildren(path string) []*config.Queue {
	var find func(q *config.Queue) []*config.Queue
	find = func(q *config.Queue) (children []*config.Queue) {
		if q.Path == path {
			return q.Children
		}
		for _, child := range q.Children {
			children = append(children, find(child)...)
		}
		return children
	}
	return find(w.partition.Root)
}

func (w *world) share(path string, used resource.Named) float64 {
	base := w.capacity()
	maps.DeleteFunc(base, func(_ string, v int64) bool { return v == 0 })
	maps.Copy(base, w.ceiling(path))
	maps.Copy(base, w.guarantee(path))
	share := 0.0
	for name, b := range base {
		if used[name] > 0 && b == 0 {
			share = max(share, 1)
		} else if used[name] > 0 {
			share = max(share, float64(used[name])/float64(b))
		}
	}
	return share
}

// Limits.

func (w *world) chargedGroup(app string) string {
	for path := w.queueOf(app); path != ""; path = parentOf(path) {
		for _, limit := range w.limits(path) {
			for _, group := range limit.Groups {
				if group == "*" || slices.Contains(w.app(app).User.Groups, group) {
					return group
				}
			}
		}
	}
	return ""
}

func (w *world) limits(path string) []config.Limit {
	if q := w.queues[path]; q != nil {
		return q.Limits
	}
	return nil
}

func (m *model) isAdmitted(app string) bool {
	return m.active[app] || slices.ContainsFunc(m.holds, func(h engine.SeenHold) bool { return h.Application == app })
}

// withinLimits reports whether every queue, user and group limit lets app take size more.
func (m *model) withinLimits(app string, size resource.Named) bool {
	user, group := m.app(app).User.Name, m.chargedGroup(app)
	for path := m.queueOf(app); path != ""; path = parentOf(path) {
		allows := func(limit config.Limit, kind engine.ReasonKind, charged func(other string) bool) bool {
			if limit.MaxApplications+len(limit.MaxResources) == 0 {
				return true
			}
			counts := func(other string) bool { return isUnder(m.queueOf(other), path) && charged(other) }
			running := 0
			for _, other := range m.apps {
				if counts(other.ID) && m.isAdmitted(other.ID) {
					running++
				}
			}
			used := m.used(func(s seat) bool {
				return counts(s.Application) && s.countsIn(path, kind)
			})
			return (limit.MaxApplications == 0 || m.isAdmitted(app) || running < limit.MaxApplications) &&
				admits(limit.MaxResources, used, size)
		}
		var ofUser, ofGroup config.Limit
		for _, limit := range slices.Backward(m.limits(path)) { // The wildcards come last.
			if slices.Contains(limit.Users, user) || slices.Contains(limit.Users, "*") {
				ofUser = limit
			}
			if slices.Contains(limit.Groups, group) {
				ofGroup = limit
			}
		}
		ofQueue := config.Limit{MaxResources: m.maximum(path), MaxApplications: m.settings(path).MaxApplications}
		if !allows(ofQueue, engine.WaitsForQueueQuota, func(string) bool { return true }) ||
			!allows(ofUser, engine.WaitsForUserLimit, func(other string) bool { return m.app(other).User.Name == user }) ||
			!allows(ofGroup, engine.WaitsForGroupLimit, func(other string) bool { return m.chargedGroup(other) == group }) {
			return false
		}
	}
	return true
}

// The order.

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
			return m.share(path, m.used(func(s seat) bool { return s.Application == id && s.upTo == "" }))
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
