package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/heap"
)

const (
	// MaxGangSize is how many members a gang may need.
	MaxGangSize = 100_000
	// defaultGangTimeout is for a gang that states none.
	defaultGangTimeout = 15 * time.Minute
)

// gang is the members that an application needs together. One attempt to run them goes:
//
//	Waiting ──fits──> Started ──all placed, or timeout──> Formed
//	   │                 ^─────a member is refused, or loses its node──┘
//	   └──timeout──> Failed (hard) or Dissolved (soft)
//
// When its last member goes, [Engine.renew] begins the next attempt.
type gang struct {
	GangMemo
	app      *application
	spec     Gang
	groups   []*taskGroup
	sequence int64
	// dormant says that the attempt has had no member yet and is not the first, so none may come.
	dormant bool

	// line is set while the gang is Waiting or Started. Members are the pods for the line's
	// next attempt, with stand-ins for the missing; it is empty while the gang cannot be tried.
	line    *line
	members []*pod
	stale   bool
	told    GangNeed
	waste   waste

	lastArrival        Time
	timeout, gathering timer
}

// taskGroup is the alike members of a gang.
type taskGroup struct {
	gang    *gang
	name    string
	min     int
	standIn *pod
	// waiting are the asks that the gang keeps out of the lines, and mustered how many of them are members.
	waiting  heap.Heap[*pod]
	mustered int
	// placed counts pods that are not leaving, benched asks, and owed the holds of a started gang.
	placed, benched, owed int
	// misdeclared says that the owner was told of a member whose size is not as declared.
	misdeclared bool
	// filled and lapsed count the holds that a member took, and that timed out.
	filled, lapsed int
}

// gathers reports whether the gang, not the lines, has the say over the asks of group.
func (group *taskGroup) gathers() bool { return group.gang.Phase == GangWaiting || group.owed > 0 }

// groupFor returns the task group that p belongs to, or nil. App may be nil.
func (app *application) groupFor(p *pod) *taskGroup {
	r := p.details()
	if app == nil || app.gang == nil || r.taskGroup == "" || r.doomed {
		return nil
	}
	for _, group := range app.gang.groups {
		if group.name == r.taskGroup {
			return group
		}
	}
	return nil
}

func (g *gang) placed() (n int) {
	for _, group := range g.groups {
		n += group.placed
	}
	return n
}

// pods returns the pods that belong to a group of g, in the order of their coming.
func (g *gang) pods() []*pod {
	var pods []*pod
	for _, p := range g.app.pods {
		if p.group != nil {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, byArrival)
	return pods
}

func byArrival(a, b *pod) int { return cmp.Compare(a.sequence, b.sequence) }

func (g *gang) hasAsks() bool {
	return slices.ContainsFunc(g.app.pods, func(p *pod) bool { return p.group != nil && p.host == nil })
}

// hasOneGroup reports whether all the members that g needs are alike.
func (g *gang) hasOneGroup() bool {
	needed := 0
	for _, group := range g.groups {
		needed += min(group.min, 1)
	}
	return needed == 1
}

// missing counts, by group, the members that g needs and that do not exist.
func (g *gang) missing() map[string]int {
	var missing map[string]int
	for _, group := range g.groups {
		n := group.min - group.placed
		if g.Phase != GangWaiting {
			n = group.owed
		}
		if n -= group.waiting.Len() + group.benched; n > 0 {
			if missing == nil {
				missing = map[string]int{}
			}
			missing[group.name] = n
		}
	}
	return missing
}

func (g *gang) patience() time.Duration { return cmp.Or(g.spec.Timeout, defaultGangTimeout) }

func (e *Engine) checkGang(in *Gang) error {
	size, total, seen := 0, 0.0, map[string]bool{}
	for _, group := range in.Groups {
		switch size += group.Min; {
		case group.Name == "":
			return errors.New("a task group needs a name")
		case seen[group.Name]:
			return fmt.Errorf("task group %s appears twice", group.Name)
		case group.Min < 0 || size > MaxGangSize:
			return fmt.Errorf("a gang may need at most %d members", MaxGangSize)
		case e.shapes[group.Shape] == nil:
			return fmt.Errorf("task group %s: shape %d is not defined", group.Name, group.Shape)
		}
		if total += float64(slices.Max(e.shapes[group.Shape].size)) * float64(group.Min); total > maxCapacity {
			return errors.New("the gang asks for more than can be counted")
		}
		seen[group.Name] = true
	}
	return nil
}

// defineGang gives app a gang, changes it or takes it away, unless it has started.
func (e *Engine) defineGang(app *application, spec *Gang) {
	old := app.gang
	if old != nil && old.Phase != GangWaiting || old.isAs(spec) {
		return
	}
	e.dropGang(app)
	if spec == nil {
		return
	}
	g := &gang{app: app, spec: *spec, sequence: e.nextSequence(), lastArrival: e.now}
	if old != nil {
		g.GangMemo, g.dormant = old.GangMemo, old.dormant
	} else if app.memo != nil && (!e.synced || app.memo.Gang.Phase == GangWaiting) {
		g.GangMemo = app.memo.Gang
	}
	if g.Phase == GangWaiting && g.Deadline == 0 && spec.WaitingSince != 0 {
		g.Deadline = spec.WaitingSince.Add(g.patience())
	}
	for _, in := range spec.Groups {
		g.groups = append(g.groups, e.newTaskGroup(g, in))
	}
	e.regroup(app, func() { app.gang = g })
	e.watchTimeout(g)
	e.disturb(g)
}

// isAs reports whether g is as b declares it. Either may be nil.
func (g *gang) isAs(b *Gang) bool {
	if g == nil || b == nil {
		return g == nil && b == nil
	}
	a := g.spec
	return a.Hard == b.Hard && a.Timeout == b.Timeout && slices.EqualFunc(a.Groups, b.Groups, func(x, y TaskGroup) bool {
		return x.Name == y.Name && x.Min == y.Min && x.Shape == y.Shape && x.Namespace == y.Namespace && slices.Equal(x.Labels, y.Labels)
	})
}

func (e *Engine) newTaskGroup(g *gang, in TaskGroup) *taskGroup {
	group := &taskGroup{gang: g, name: in.Name, min: in.Min}
	group.standIn = &pod{
		app: g.app, group: group, namespace: in.Namespace, labels: in.Labels, standIn: true, sequence: e.nextSequence(),
		kind: e.acquireKind(kindKey{shape: e.shapes[in.Shape]}, in.Namespace, in.Labels, nil),
	}
	e.labelled.file(group.standIn, true)
	return group
}

func (e *Engine) dropGang(app *application) {
	g := app.gang
	if g == nil {
		return
	}
	e.standDown(g)
	e.regroup(app, func() { app.gang = nil })
	e.stopTimer(&g.timeout)
	for _, group := range g.groups {
		e.labelled.file(group.standIn, false)
		e.releaseKind(group.standIn.kind)
	}
}

// regroup lets change alter what decides the groups of app's pods, and sorts them into these again.
func (e *Engine) regroup(app *application, change func()) {
	var members []*pod
	for _, p := range app.pods {
		if p.details().taskGroup != "" {
			members = append(members, p)
		}
	}
	slices.SortFunc(members, byArrival)
	e.rerouting(members, func() {
		change()
		for _, p := range members {
			if p.host != nil {
				p.countPlaced(-1)
			}
			if p.group = app.groupFor(p); p.host != nil {
				p.countPlaced(1)
			}
		}
	})
}

// standDown takes away the line and the holds of g.
func (e *Engine) standDown(g *gang) {
	e.tellNeed(g, false)
	e.stopTimer(&g.gathering)
	l := g.line
	if l == nil {
		return
	}
	if l.holder != nil {
		e.dropHolder(l.holder)
	}
	e.removeLine(l)
	e.releaseNeed(l.need)
	g.line, g.members = nil, nil
}
