package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// Violation is an invariant that does not hold. Any is a fault in the engine.
type Violation struct {
	Area    Area
	Message string
}

// Area is the part of the state in which an invariant is broken.
type Area string

// The areas.
const (
	// PartitionTotals is the capacity, and what queues, users, groups and applications use and ask for.
	PartitionTotals Area = "partition totals"
	NodeTotals      Area = "node totals"
	// NodePods and ApplicationPods are the links between pods and those.
	NodePods        Area = "pods of nodes"
	ApplicationPods Area = "pods of applications"
	Holds           Area = "holds"
	Gangs           Area = "gangs"
	// Lines is where asks wait, and what they share.
	Lines Area = "lines"
)

// Check recounts every total from the pods and holds, and tests that each ask waits
// in exactly one place. It takes time in proportion to the whole state.
func (e *Engine) Check() []Violation {
	e.refresh()
	c := &checker{Engine: e, usages: map[*account]*recount{}, kindUsers: map[*kind]int{}, searched: map[*need]bool{}}
	for _, h := range e.hosts {
		c.checkHost(h)
	}
	for _, app := range e.apps {
		c.checkApplication(app)
		c.expect(app.tallied == app.toTally(), PartitionTotals, app.ID, "queries count it as it is")
		c.expect(app.preempting.IsZero() || !app.departing.IsZero(), PartitionTotals, app.ID, "its evicted pods are leaving")
	}
	c.checkHolders()
	c.checkPartition()
	slices.SortFunc(c.found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Area, b.Area), cmp.Compare(a.Message, b.Message))
	})
	return c.found
}

// maxSearches bounds the one test whose cost is not in proportion to the state.
const maxSearches = 1000

type checker struct {
	*Engine
	found     []Violation
	usages    map[*account]*recount
	kindUsers map[*kind]int
	// What was met on the way, to be compared with the engine's indexes.
	metPods, metHolders int
	// searched are the needs for which it has made sure that no node will do.
	searched map[*need]bool
}

// recount is what an account or an application should show.
type recount struct {
	usage
	pending                        resource.Amount
	asks, lines, admitted, members int
}

// expect is cheap when ok holds: subject and claim are only joined if it does not.
func (c *checker) expect(ok bool, area Area, subject, claim string) {
	if !ok {
		c.found = append(c.found, Violation{area, fmt.Sprintf("%s: expected that %s", subject, claim)})
	}
}

func (c *checker) expectAmount(have, want resource.Amount, area Area, subject, what string) {
	if !have.Equal(want) {
		names := c.names.List()
		c.expect(false, area, subject, fmt.Sprintf("%s is %v, not %v", what, want.Named(names), have.Named(names)))
	}
}

func (c *checker) expectUsage(have, want *usage, subject string) {
	c.expectAmount(have.used, want.used, PartitionTotals, subject, "its use")
	c.expectAmount(have.held, want.held, PartitionTotals, subject, "what it holds")
	c.expectAmount(have.departing, want.departing, PartitionTotals, subject, "what is leaving")
	c.expectAmount(have.overdue, want.overdue, PartitionTotals, subject, "what is overdue")
}

func (c *checker) checkHost(h *host) {
	want := &host{}
	want.Free = slices.Clone(h.Capacity)
	for _, p := range h.pods {
		want.book(p.kind, p.app == nil, p.role, 1)
		c.expect(p.host == h && c.isListed(p) && !p.lifted, NodePods, p.key, "a pod on a node is known and placed there")
		if p.app == nil {
			c.kindUsers[p.kind]++
			c.metPods++
		}
	}
	for _, hd := range h.holds {
		want.book(hd.kind, false, held, 1)
		c.expect(hd.host == h && h.present && !hd.holder.isDropped(), Holds, h.Name, "its holds are live")
	}
	c.expectAmount(h.Free, want.Free, NodeTotals, h.Name, "its free room")
	c.expectAmount(h.occupied, want.occupied, NodeTotals, h.Name, "what foreign pods use")
	c.expectAmount(h.held, want.held, NodeTotals, h.Name, "what is held")
	c.expectAmount(h.leaving, want.leaving, NodeTotals, h.Name, "what is leaving")
	c.expectAmount(h.lasting, want.lasting, NodeTotals, h.Name, "what stays for good")
	c.expect(h.present || len(h.pods) > 0, NodePods, h.Name, "a removed node without pods is forgotten")
	c.expect(c.index.Has(&h.Node) == (h.present && !h.cordoned), NodeTotals, h.Name, "it is in the index if it takes work")
}

func (c *checker) isListed(p *pod) bool {
	if p.app == nil {
		return c.pods.Get(p.key) == p
	}
	return int(p.inApp) < len(p.app.pods) && p.app.pods[p.inApp] == p
}

func (c *checker) checkApplication(app *application) {
	want := &recount{lines: len(app.lines), members: 1}
	lined := 0
	for _, p := range app.pods {
		c.checkPod(p, want)
		if p.line != nil {
			lined++
		}
	}
	holding := 0
	for _, l := range app.lines {
		c.checkLine(l)
		lined -= l.asks.Len()
		if l.holder != nil {
			holding++
			for _, hd := range l.holder.holds {
				c.recountHold(hd, want)
			}
		}
	}
	c.metHolders += holding
	if app.gang != nil {
		c.checkGang(app.gang)
	}
	c.expectUsage(&app.usage, &want.usage, app.ID)
	c.expectAmount(app.pending, want.pending, PartitionTotals, app.ID, "what it asks for")
	c.expect(lined == 0, Lines, app.ID, "its lines have its asks and no others")
	c.expect(app.placed == len(app.pods)-want.asks && app.holding == holding, ApplicationPods, app.ID, "its pods and holders are counted")
	c.expect(app.queue != nil || app.placed+len(app.lines) == 0, ApplicationPods, app.ID, "it has a queue if it runs or is in line")
	c.expect(app.admitted == (app.active || holding > 0) && (app.active || app.placed == 0), PartitionTotals, app.ID, "it counts as running if it does")
	if app.admitted {
		want.admitted = 1
	}
	for _, a := range app.accounts {
		c.recountOf(a).merge(want)
	}
}

func (c *checker) recountHold(hd *hold, ofApp *recount) {
	if hd.upTo == nil {
		ofApp.add(hd.kind.size, held, 1)
		return
	}
	for _, a := range hd.holder.app.accounts {
		if hd.charges(a) {
			c.recountOf(a).add(hd.kind.size, held, 1)
		}
	}
}

func (c *checker) checkPod(p *pod, want *recount) {
	c.metPods++
	c.kindUsers[p.kind]++
	c.expect(c.pods.Get(p.key) == p && p.group == p.app.groupFor(p), ApplicationPods, p.key, "it is known, and in the group that it names")
	if h := p.host; h != nil {
		want.add(p.kind.size, p.role, 1)
		c.expect(int(p.onHost) < len(h.pods) && h.pods[p.onHost] == p && c.hostByID[h.ID] == h, ApplicationPods, p.key, "its node lists it")
		return
	}
	want.pending.Add(p.kind.size)
	want.asks++
	benched, gathered := c.benchReason(p).Kind != 0, p.group != nil && p.group.gathers()
	c.expect(p.benched == benched && p.slot.Taken() != benched && (p.line == nil) == (benched || gathered), Lines, p.key, "it waits where it belongs")
	c.expect(p.line == nil || p.line.need == &p.kind.alone, Lines, p.key, "its line is of its kind")
}

func (c *checker) checkLine(l *line) {
	inOrder := l.holder == nil && len(l.members()) > 0
	c.expect(!l.isGone() && (l.slot.Taken() || l.rung != nil) == inOrder, Lines, l.app.ID, "each of its lines is in the order unless it holds or cannot be tried")
	if l.gang == nil && l.holder == nil {
		c.expect(l.app.findLine(l.lineKey) == l, Lines, l.app.ID, "alike asks are in one line")
	}
	g := l.gate()
	if g == nil {
		return
	}
	// Parked work must really be blocked. A gang is left out: it is retried only when room comes free.
	passedOver := g.closed || l.rung.lot.aside
	c.expect(!passedOver || g.need != nil || !g.admits(l.rung.size), Lines, l.app.ID, "it is passed over only while its gate has no room for it")
	c.expect(g.kind != WaitsForApplicationSlot || !l.app.admitted, Lines, l.app.ID, "it waits to start only if it has not")
	if g.kind == WaitsForNodes && l.gang == nil && l.findsNoNode() && !c.searched[l.need] && len(c.searched) < maxSearches {
		c.searched[l.need] = true
		c.expect(c.choose(l.need.kinds[0]) == nil, Lines, l.app.ID, "it is parked for nodes only while none will do")
	}
}

func (c *checker) checkGang(g *gang) {
	id := g.app.ID
	for _, group := range g.groups {
		c.kindUsers[group.standIn.kind]++
		placed, benched, owed := 0, 0, 0
		for _, p := range g.app.pods {
			if p.group == group && p.host != nil && p.role == running {
				placed++
			} else if p.group == group && p.benched {
				benched++
			}
		}
		if g.line != nil && g.line.holder != nil {
			for _, hd := range g.line.holder.holds {
				if hd.group == group {
					owed++
				}
			}
		}
		c.expect(group.placed == placed && group.benched == benched && group.owed == owed, Gangs, id, "the members of each group are counted")
	}
	if c.synced {
		started := g.line != nil && g.line.holder != nil && g.line.holder.claim() == startedGang && len(g.line.holder.holds) > 0
		c.expect(started == (g.Phase == GangStarted), Gangs, id, "it holds room as a started gang while it is one")
	}
}

func (c *checker) checkHolders() {
	for i, h := range c.holders {
		c.expect(!h.isDropped() && (i == 0 || c.holders[i-1].outranks(h)), Holds, h.app.ID, "holders are live and in order")
		c.expect(h.claim() == startedGang || len(h.holds) == len(h.line.members()), Holds, h.app.ID, "it has one hold for each member")
		for _, hd := range h.holds {
			c.kindUsers[hd.kind]++
			c.expect(!hd.lifted && (hd.host == nil || slices.Contains(hd.host.holds, hd)), Holds, h.app.ID, "the node of a hold lists it")
		}
	}
	c.expect(c.metHolders == len(c.holders), Holds, "the partition", "every holder has a line")
}

func (c *checker) checkPartition() {
	var capacity resource.Amount
	for h := range c.presentHosts {
		capacity.AddSaturating(h.Capacity)
	}
	c.expectAmount(c.capacity, capacity, PartitionTotals, "the partition", "its capacity")
	c.expect(c.metPods == c.pods.Len(), ApplicationPods, "the partition", "every pod has an application or a node")
	c.expect(len(c.undo) == 0, Lines, "the partition", "no trial is left over")
	for _, k := range c.kinds {
		c.expect(k.users == c.kindUsers[k], Lines, "the partition", "the users of each kind are counted")
	}
	c.expect(len(c.kinds) == len(c.kindUsers), Lines, "the partition", "every kind in use is known")
	c.root.walk(func(q *queue) {
		want := c.recountOf(&q.account)
		c.checkAccount(&q.account)
		c.expectAmount(q.pending, want.pending, PartitionTotals, q.path, "what it asks for")
		c.expect(q.pendingAsks == want.asks && q.lineCount == want.lines, PartitionTotals, q.path, "its asks and lines are counted")
		for _, a := range q.accounts {
			c.checkAccount(a)
			c.expect(a.members > 0, PartitionTotals, a.name, "an account without applications is closed")
		}
	})
}

func (c *checker) checkAccount(a *account) {
	want, subject := c.recountOf(a), a.queue.path
	if a.name != "" {
		subject = a.name + " in " + subject
	}
	c.expectUsage(&a.usage, &want.usage, subject)
	c.expect(a.admitted == want.admitted && a.members == want.members, PartitionTotals, subject, "its applications are counted")
}

func (c *checker) recountOf(a *account) *recount {
	if c.usages[a] == nil {
		c.usages[a] = &recount{}
	}
	return c.usages[a]
}

func (r *recount) merge(part *recount) {
	r.usage.merge(&part.usage, 1)
	r.pending.Add(part.pending)
	r.asks += part.asks
	r.lines += part.lines
	r.admitted += part.admitted
	r.members += part.members
}
