package engine_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
)

func TestMain(m *testing.M) {
	// Flags on the command line override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// world is a shim that is given random input, with what the model needs to remember.
type world struct {
	*shim
	dice
	// queues are the entries of the configuration, by path.
	queues   map[string]*config.Queue
	parsed   map[string]config.Properties
	refusals map[string]refusal
	// active are the applications that have had a pod placed since they last had none.
	active map[string]bool
	// mayRunInPart are the gangs that have started or, being soft, timed out.
	mayRunInPart map[string]bool
	credit, keys int
	// placedBefore is how many placements there had been when each pod came.
	placements   int
	placedBefore map[string]int
	seen         map[string]int
}

type refusal struct {
	count                      int
	backoffEnds, avoidanceEnds engine.Time
	avoids                     []string
}

func TestEngineAgreesWithTheModel(t *testing.T) {
	for name, scope := range map[string]scope{
		"queues":      {},
		"constraints": {constraints: true},
		"gangs":       {gangs: true},
		"preemption":  {preemption: true},
		"everything":  {constraints: true, gangs: true, preemption: true},
	} {
		t.Run(name, func(t *testing.T) {
			seen := map[string]int{}
			rapid.Check(t, func(t *rapid.T) { newWorld(t, scope, seen).run(t) })
			t.Log(seen)
			for what, expected := range map[string]bool{"placement": true, "gang start": scope.gangs, "eviction of cause 1": scope.preemption} {
				if expected && seen[what] == 0 {
					t.Errorf("the random input never led to a %s", what)
				}
			}
		})
	}
}

func newWorld(t *rapid.T, s scope, seen map[string]int) *world {
	w := &world{
		shim: newShim(t, engine.Features{Credit: true, Eviction: s.preemption}), dice: newDice(t, s), seen: seen,
		queues: map[string]*config.Queue{}, refusals: map[string]refusal{},
		active: map[string]bool{}, mayRunInPart: map[string]bool{}, placedBefore: map[string]int{},
	}
	w.reload()
	w.grant(w.one(1000, 1000, 3))
	for range 3 {
		w.addShape(w.shape())
		w.setNode(w.node())
	}
	return w
}

func (w *world) run(t *rapid.T) {
	actions := map[string]func(){
		"submit": w.submit, "submit more": w.submit, "submit yet more": w.submit, "and submit": w.submit,
		"end": w.onPod(func(p engine.Pod) { w.endPod(p.Key) }), "end another": w.onPod(func(p engine.Pod) { w.endPod(p.Key) }),
		"change pod": w.onPod(w.changePod),
		"refuse":     w.onPod(w.refusePlacement),
		"foreign":    func() { w.addPod(w.newPod("", w.nodeName())) },
		"shape":      func() { w.addShape(w.shape()) },
		"node":       func() { w.setNode(w.node()) },
		"grant":      func() { w.grant(w.one(1, 5, 100)) },
		"wait":       func() { w.pass(time.Duration(w.one(20, 1500, 3000))*time.Millisecond, w.work) },
		"wait more":  func() { w.pass(time.Duration(w.one(1, 2, 35, 70))*time.Second, w.work) },
		"upset":      w.upset,
	}
	repeated := map[string]func(*rapid.T){}
	for name, act := range actions {
		repeated[name] = func(*rapid.T) {
			act()
			w.noteActivity()
			if w.judge(nil); w.chance(70) {
				w.work()
			}
		}
	}
	t.Repeat(repeated)
	w.comeToRest()
}

// upset does something rare.
func (w *world) upset() {
	switch w.upTo(3) {
	case 0:
		w.reload()
	case 1:
		w.removeNode(w.nodeName())
	case 2:
		w.forget(w.appID())
	default:
		w.restart()
	}
}

func (w *world) grant(n int) {
	w.credit += n
	w.Grant(n)
}

func (w *world) reload() {
	p := w.partitionConfig()
	var list func(q *config.Queue)
	list = func(q *config.Queue) {
		w.queues[q.Path] = q
		for _, child := range q.Children {
			list(child)
		}
	}
	list(p.Root)
	w.parsed = map[string]config.Properties{}
	w.configure(p)
}

func (w *world) restart() {
	before := map[string]string{}
	for _, p := range w.pods {
		if p.Node != "" && p.Application != "" {
			before[p.Application] = w.queueOf(p.Application)
		}
	}
	clear(w.refusals)
	clear(w.active)
	w.connect()
	w.Grant(w.credit)
	for app, queue := range before {
		if now := w.queueOf(app); now != queue {
			w.t.Fatalf("a restart moved %s from %s to %s", app, queue, now)
		}
	}
}

func (w *world) submit() {
	id := w.appID()
	if w.app(id) == nil {
		user := pick(w.dice, "ana", "raj")
		app := engine.Application{ID: id, Queue: w.queuePath(), User: access.User{Name: user, Groups: []string{pick(w.dice, "dev", "ops")}}}
		if w.gangs && w.chance(60) {
			app.Gang = w.gang(len(w.shapes))
		}
		w.setApp(app)
	}
	like := w.newPod(id, "")
	if gang := w.app(id).Gang; gang != nil && w.chance(90) {
		group := pick(w.dice, gang.Groups...)
		if like.TaskGroup, like.Labels, like.Namespace = group.Name, group.Labels, group.Namespace; w.chance(80) {
			like.Shape = group.Shape
		}
	} else if w.chance(5) {
		like.RequiredNode = w.nodeName()
	} else if w.chance(5) {
		like.Node = w.nodeName()
	}
	for range w.one(1, 2, 4) {
		like.Key = w.newKey()
		w.addPod(like)
	}
}

func (w *world) newKey() string {
	w.keys++
	return fmt.Sprint("p", w.keys)
}

func (w *world) newPod(app, node string) engine.Pod {
	return engine.Pod{
		Key: w.newKey(), Application: app, Node: node, Shape: engine.ShapeID(1 + w.upTo(len(w.shapes)-1)),
		Namespace: pick(w.dice, namespaces...), Labels: w.labels(), Priority: int32(w.one(0, 0, 0, 1, 5)),
		Created: w.now.Add(-time.Duration(w.upTo(2)) * time.Second), Originator: w.chance(10), AvoidPreemption: w.chance(10),
	}
}

func (w *world) addPod(p engine.Pod) {
	w.placedBefore[p.Key] = w.placements
	w.setPod(p)
}

func (w *world) endPod(key string) {
	delete(w.refusals, key)
	w.removePod(key)
	w.noteActivity()
}

func (w *world) forget(app string) {
	w.removeApp(app)
	delete(w.mayRunInPart, app)
}

func (w *world) onPod(act func(engine.Pod)) func() {
	return func() {
		if len(w.pods) > 0 {
			act(*pick(w.dice, w.pods...))
		}
	}
}

func (w *world) changePod(p engine.Pod) {
	switch choice := w.upTo(4); {
	case choice == 0:
		p.Shape = engine.ShapeID(1 + w.upTo(len(w.shapes)-1))
	case choice == 1 && p.TaskGroup == "":
		p.Labels = w.labels()
	case choice == 2 && p.Node == "":
		p.Blocked = pick(w.dice, "", "a volume is missing")
	case choice == 3 && p.Node != "":
		p.LeavesAt = w.now.Add(time.Duration(w.one(1, 30)) * time.Second)
	case choice == 4 && p.TaskGroup == "" && len(w.refusals[p.Key].avoids) == 0:
		p.Node, p.Placement, p.LeavesAt = w.nodeName(), 0, 0
		if old := w.pod(p.Key); old.Node == p.Node {
			p.LeavesAt = old.LeavesAt
		}
	}
	w.setPod(p)
}

func (w *world) refusePlacement(p engine.Pod) {
	r := w.refusals[p.Key]
	if p.Placement == 0 || len(r.avoids) > 0 {
		return
	}
	r.backoffEnds = w.now.Add(min(30*time.Second, time.Second<<min(r.count, 10)))
	if r.count++; w.chance(30) && p.TaskGroup == "" {
		r.avoids, r.avoidanceEnds = []string{p.Node}, r.backoffEnds.Add(time.Minute)
	}
	w.refusals[p.Key] = r
	w.refuse(w.pod(p.Key), "no", r.avoids...)
}

// noteActivity follows which applications count as running.
func (w *world) noteActivity() {
	active := map[string]bool{}
	for _, p := range w.pods {
		active[p.Application] = active[p.Application] || w.active[p.Application] || p.Node != ""
	}
	w.active = active
}
