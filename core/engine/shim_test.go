package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
)

// start is when every test begins.
var start = engine.Time(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())

// failer is what both testing and rapid offer.
type failer interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// shim holds the truth for an engine, as a real one does, and runs its clock.
type shim struct {
	t failer
	*engine.Engine
	features engine.Features
	now      engine.Time

	partition *config.Partition
	nodes     map[string]engine.Node
	shapes    map[engine.ShapeID]engine.Shape
	// apps and pods are in the order of their coming.
	apps []*engine.Application
	pods []*engine.Pod

	// decisions are those that the test has not yet taken.
	decisions []decision
}

// decision has one field set, or those of one call of the output.
type decision struct {
	placement *engine.Placement
	start     *engine.GangStart
	eviction  *engine.Eviction
	need      *engine.GangNeed
	notice    *engine.Notice
	waiting   []string
	why       engine.Reason
	node      string
	held      bool
	ended     string
}

func (d decision) String() string {
	switch {
	case d.placement != nil:
		return fmt.Sprintf("place %s on %s", d.placement.Pod, d.placement.Node)
	case d.start != nil:
		text := "start gang " + d.start.Application + ":"
		for _, p := range d.start.Placements {
			text += fmt.Sprintf(" %s on %s", p.Pod, p.Node)
		}
		return text + describeMissing(d.start.Missing)
	case d.eviction != nil:
		return fmt.Sprintf("evict %s: %s", d.eviction.Pod, d.eviction.Message)
	case d.need != nil:
		return fmt.Sprintf("gang %s needs nodes: %t%s", d.need.Application, d.need.NeedsNodes, describeMissing(d.need.Missing))
	case d.notice != nil:
		return fmt.Sprintf("notice to %s: %s", d.notice.Application, d.notice.Message)
	case d.node != "":
		return fmt.Sprintf("node %s is held: %t", d.node, d.held)
	case d.ended != "":
		return "application " + d.ended + " has ended"
	}
	pods, verb := slices.Sorted(slices.Values(d.waiting)), "wait"
	if len(pods) > 4 {
		pods = []string{fmt.Sprint(len(pods), " pods")}
	}
	if d.why.NeedsNodes {
		verb = "need nodes"
	}
	return fmt.Sprintf("%s %s: %s", verb, strings.Join(pods, " "), d.why)
}

func describeMissing(missing map[string]int) string {
	if len(missing) == 0 {
		return ""
	}
	return ", missing " + strings.TrimPrefix(fmt.Sprint(missing), "map")
}

func newShim(t failer, features engine.Features) *shim {
	s := &shim{t: t, features: features, now: start, nodes: map[string]engine.Node{}, shapes: map[engine.ShapeID]engine.Shape{}}
	s.connect()
	return s
}

// connect starts a new engine from a snapshot.
func (s *shim) connect() {
	s.t.Logf("connect")
	s.Engine = engine.New(engine.Options{Features: s.features, Output: s, Events: event.NewRing(64), History: engine.NewHistory(), Now: s.now})
	if s.partition != nil {
		s.Configure(s.partition)
	}
	for _, id := range slices.Sorted(maps.Keys(s.shapes)) {
		s.must(s.DefineShape(s.shapes[id]))
	}
	for _, app := range s.apps {
		s.must(s.UpdateApplication(*app))
	}
	for _, p := range s.pods {
		s.must(s.UpdatePod(*p))
	}
	// Nodes come last, to show that the order does not matter.
	for _, name := range slices.Sorted(maps.Keys(s.nodes)) {
		s.must(s.UpdateNode(s.nodes[name]))
	}
	s.Sync()
}

func (s *shim) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatalf("%v", err)
	}
}

func (s *shim) check() {
	if violations := s.Check(); len(violations) > 0 {
		s.t.Fatalf("invariants broken: %v", violations)
	}
}

func (s *shim) configure(p *config.Partition) {
	s.t.Logf("configure")
	s.partition = p
	s.Configure(p)
}

func (s *shim) setNode(n engine.Node) {
	s.t.Logf("node %+v", n)
	s.nodes[n.Name] = n
	s.must(s.UpdateNode(n))
}

func (s *shim) removeNode(name string) {
	s.t.Logf("remove node %s", name)
	delete(s.nodes, name)
	s.RemoveNode(name)
}

func (s *shim) addShape(shape engine.Shape) engine.ShapeID {
	shape.ID = engine.ShapeID(len(s.shapes) + 1)
	s.shapes[shape.ID] = shape
	s.t.Logf("shape %+v", shape)
	s.must(s.DefineShape(shape))
	return shape.ID
}

func (s *shim) app(id string) *engine.Application {
	if i := slices.IndexFunc(s.apps, func(a *engine.Application) bool { return a.ID == id }); i >= 0 {
		return s.apps[i]
	}
	return nil
}

func (s *shim) setApp(in engine.Application) {
	s.t.Logf("application %s in %s of %v, gang %+v", in.ID, in.Queue, in.User, in.Gang)
	if old := s.app(in.ID); old != nil {
		in.Memo = old.Memo
		*old = in
	} else {
		s.apps = append(s.apps, &in)
	}
	s.must(s.UpdateApplication(in))
}

func (s *shim) removeApp(id string) {
	s.t.Logf("remove application %s", id)
	s.apps = slices.DeleteFunc(s.apps, func(a *engine.Application) bool { return a.ID == id })
	s.pods = slices.DeleteFunc(s.pods, func(p *engine.Pod) bool { return p.Application == id })
	s.RemoveApplication(id)
}

func (s *shim) pod(key string) *engine.Pod {
	if i := slices.IndexFunc(s.pods, func(p *engine.Pod) bool { return p.Key == key }); i >= 0 {
		return s.pods[i]
	}
	return nil
}

func (s *shim) setPod(in engine.Pod) {
	s.t.Logf("pod %+v", in)
	if old := s.pod(in.Key); old != nil {
		*old = in
	} else {
		s.pods = append(s.pods, &in)
	}
	s.must(s.UpdatePod(in))
}

func (s *shim) removePod(key string) {
	s.t.Logf("remove pod %s", key)
	s.pods = slices.DeleteFunc(s.pods, func(p *engine.Pod) bool { return p.Key == key })
	s.RemovePod(key)
}

func (s *shim) refuse(p *engine.Pod, reason string, avoid ...string) {
	s.t.Logf("refuse %s", p.Key)
	id := p.Placement
	p.Node, p.Placement, p.LeavesAt = "", 0, 0
	s.Refuse(engine.Refusal{Pod: p.Key, Placement: id, Reason: reason, AvoidNodes: avoid})
}

// take returns the decisions made since it was last called.
func (s *shim) take() []decision {
	taken := s.decisions
	s.decisions = nil
	return taken
}

// accept makes a decision part of the truth.
func (s *shim) accept(d decision) {
	placements := []engine.Placement{}
	switch {
	case d.placement != nil:
		placements = append(placements, *d.placement)
	case d.start != nil:
		placements = d.start.Placements
	case d.eviction != nil:
		s.pod(d.eviction.Pod).LeavesAt = s.now.Add(30 * time.Second)
	}
	for _, placement := range placements {
		p := s.pod(placement.Pod)
		p.Node, p.Placement = placement.Node, placement.ID
	}
}

// pass lets time go by. Work is called at the start and after each change of the clock.
func (s *shim) pass(d time.Duration, work func()) {
	until := s.now.Add(d)
	s.t.Logf("wait %s", d)
	wakes := 0
	for work(); s.now < until; work() {
		if wakes++; wakes > 500 {
			s.t.Fatalf("the engine keeps waking, though no input comes")
		}
		at, ok := s.NextWake()
		if !ok || at > until {
			at = until
		}
		s.now = max(s.now, at)
		s.Advance(s.now)
	}
}

func (s *shim) decide(d decision) { s.decisions = append(s.decisions, d) }

func (s *shim) Place(p engine.Placement)         { s.decide(decision{placement: &p}) }
func (s *shim) StartGang(g engine.GangStart)     { s.decide(decision{start: &g}) }
func (s *shim) Evict(e engine.Eviction)          { s.decide(decision{eviction: &e}) }
func (s *shim) GangNeedsNodes(n engine.GangNeed) { s.decide(decision{need: &n}) }
func (s *shim) Notify(n engine.Notice)           { s.decide(decision{notice: &n}) }
func (s *shim) HoldNode(node string, held bool)  { s.decide(decision{node: node, held: held}) }

func (s *shim) Wait(pods []string, why engine.Reason) { s.decide(decision{waiting: pods, why: why}) }

func (s *shim) Remember(id string, memo engine.Memo) {
	if app := s.app(id); app != nil {
		app.Memo = &memo
	}
}

func (s *shim) EndApplication(id string) {
	s.app(id).Memo = nil
	s.decide(decision{ended: id})
}
