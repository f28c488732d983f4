package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/heap"
)

// pod is an ask while host is nil, and is placed otherwise. There may be a million, so
// what few of them need is kept apart.
type pod struct {
	key, name, namespace string
	labels               []string
	// app is nil for a foreign pod.
	app  *application
	kind *kind
	host *host
	// An ask is in a line, or among the waiting members of its group, or benched.
	line  *line
	group *taskGroup
	rare  *podRarities

	created, placedAt Time
	sequence          int64
	placement         PlacementID
	told              verdict
	priority          int32
	slot              heap.Slot
	inApp, onHost     int32

	role                                role
	originator, avoidPreemption, static bool
	// benched says that the ask cannot be tried at all; see [Engine.benchReason].
	benched bool
	// standIn marks what stands for the missing members of a task group.
	standIn bool
	// lifted says that a trial has taken the pod off its host.
	lifted bool
	// evicted says that the engine asked for the pod to go.
	evicted bool
}

type podRarities struct {
	taskGroup string
	budgets   []string
	blocked   string
	leavesAt  Time
	// doomed says that the pod's gang has failed.
	doomed bool
	// toldDetail is the text that the pod was last given for being benched.
	toldDetail string

	refusals int
	waste    waste
	// backoff says why the last placement was refused, until the pod may be tried again.
	backoff string
	// timer ends a back-off, an avoidance of nodes, or the time that the pod has to leave.
	timer timer
}

var noRarities podRarities

// details is for reading what is rare, and edit for writing it.
func (p *pod) details() *podRarities {
	if p.rare == nil {
		return &noRarities
	}
	return p.rare
}

func (p *pod) edit() *podRarities {
	if p.rare == nil {
		p.rare = &podRarities{}
	}
	return p.rare
}

func (p *pod) Key() string { return p.key }

func (p *pod) rank() rank { return rank{-int64(p.priority), int64(p.created), p.sequence} }

func (p *pod) Before(q *pod) bool {
	if p.priority != q.priority {
		return p.priority > q.priority
	}
	return p.created < q.created || p.created == q.created && p.sequence < q.sequence
}

func (p *pod) Slot() *heap.Slot { return &p.slot }

func podInApp(p *pod) *int32  { return &p.inApp }
func podOnHost(p *pod) *int32 { return &p.onHost }

// title names the pod for people.
func (p *pod) title() string {
	switch {
	case p.name == "":
		return p.key
	case p.namespace == "":
		return p.name
	default:
		return p.namespace + "/" + p.name
	}
}

// UpdatePod adds a pod or replaces its description.
func (e *Engine) UpdatePod(in Pod) error {
	p, app, s := e.pods.Get(in.Key), e.apps[in.Application], e.shapes[in.Shape]
	if s == nil && p != nil && p.kind.shape.id == in.Shape {
		s = p.kind.shape
	}
	switch {
	case in.Key == "":
		return errors.New("a pod needs a key")
	case s == nil:
		return fmt.Errorf("pod %s: shape %d is not defined", in.Key, in.Shape)
	case app == nil && in.Application != "":
		return fmt.Errorf("pod %s: application %s is not declared", in.Key, in.Application)
	case app == nil && in.Node == "":
		return fmt.Errorf("pod %s needs an application or a node", in.Key)
	case p != nil && p.app != app:
		return fmt.Errorf("pod %s cannot change its application", in.Key)
	case in.Placement > maxPlacementID:
		return fmt.Errorf("pod %s: placement %d is not one that a core gave", in.Key, in.Placement)
	}
	e.lastPlacement = max(e.lastPlacement, in.Placement)
	key := kindKey{shape: s, requiredNode: in.RequiredNode, neverPreempts: in.NeverPreempts}
	if p == nil {
		p = e.addPod(&in, app, key)
	} else {
		e.changePod(p, &in, key)
	}
	if in.LeavesAt != 0 && p.host != nil && in.LeavesAt != p.details().leavesAt {
		e.leave(p, in.LeavesAt)
	}
	if app != nil {
		e.progress(app)
	}
	e.changed()
	return nil
}

const maxPlacementID = 1 << 62

func (e *Engine) addPod(in *Pod, app *application, key kindKey) *pod {
	p := &pod{key: in.Key, app: app, created: e.now, sequence: e.nextSequence()}
	p.describe(in)
	if twin := app.lastPod(); twin != nil && twin.resembles(p, key) {
		// The usual case. Sharing saves memory, and matching the labels again.
		p.namespace, p.labels, p.kind = twin.namespace, twin.labels, twin.kind.retain()
	} else {
		p.kind = e.acquireKind(key, p.namespace, p.labels, nil)
	}
	e.pods.Add(p)
	e.labelled.file(p, true)
	if app != nil {
		e.adopt(app, p, in.Node != "")
	}
	if in.Node == "" {
		e.record(event.Application, event.Add, event.AppRequest, app.ID, p.key, p.kind.size)
		e.enqueue(p)
	} else {
		e.arrive(p, e.host(in.Node), in.Placement)
	}
	return p
}

func (p *pod) resembles(q *pod, key kindKey) bool {
	key.matched = p.kind.matched
	return p.kind.kindKey == key && p.namespace == q.namespace && slices.Equal(p.labels, q.labels)
}

// describe copies the fields that need no bookkeeping beyond taking the pod out and putting it back.
func (p *pod) describe(in *Pod) {
	p.name, p.namespace, p.labels, p.priority = in.Name, in.Namespace, in.Labels, in.Priority
	p.originator, p.avoidPreemption, p.static = in.Originator, in.AvoidPreemption, in.Static
	if in.Created != 0 {
		p.created = in.Created
	}
	if p.rare != nil || in.TaskGroup != "" || in.Blocked != "" || len(in.Budgets) > 0 {
		r := p.edit()
		r.taskGroup, r.blocked, r.budgets = in.TaskGroup, in.Blocked, in.Budgets
	}
}

func (e *Engine) changePod(p *pod, in *Pod, key kindKey) {
	k := e.acquireKind(key, in.Namespace, in.Labels, p.kind.avoided)
	old, from, to := p.kind, p.host, p.host
	if in.Node != "" {
		to = e.host(in.Node)
		if p.app != nil && p.app.queue == nil {
			e.force(p.app)
		}
	}
	describe := func() {
		e.labelled.file(p, false)
		p.describe(in)
		e.labelled.file(p, true)
		p.kind, p.group = k, p.app.groupFor(p)
	}
	r := p.details()
	switch {
	case to != from:
		e.takeOut(p)
		describe()
		e.arrive(p, to, in.Placement)
	case k != old || in.Priority != p.priority || in.TaskGroup != r.taskGroup || in.Blocked != r.blocked ||
		in.Created != 0 && in.Created != p.created:
		e.redo(p, describe)
	default:
		// Leave it where it is, with any hold that it has.
		describe()
	}
	if in.Node != "" {
		p.placement = in.Placement
	}
	if p.app != nil {
		e.backdate(p.app, p.created)
	}
	e.releaseKind(old)
}

// rekind works out the kind of p afresh.
func (e *Engine) rekind(p *pod, avoided []string) {
	old := p.kind
	k := e.acquireKind(old.kindKey, p.namespace, p.labels, avoided)
	switch {
	case p.standIn:
		e.disturb(p.group.gang)
		p.kind = k
	case k != old:
		e.redo(p, func() { p.kind = k })
	}
	e.releaseKind(old)
}

// redo takes p out of the books, lets change alter it, and puts it back where it was.
func (e *Engine) redo(p *pod, change func()) {
	if h := p.host; h != nil {
		e.unseat(p)
		change()
		e.seat(p, h)
		return
	}
	e.withdraw(p)
	change()
	e.enqueue(p)
}

// RemovePod forgets a pod and frees what it used.
func (e *Engine) RemovePod(key string) {
	p := e.pods.Get(key)
	if p == nil {
		return
	}
	fate, counted := p.fate(), p.role == running
	e.discard(p)
	if p.group != nil && counted {
		e.memberLeft(p, fate, nil)
	}
	e.releaseKind(p.kind)
	if p.app != nil {
		e.progress(p.app)
	}
	e.changed()
}

// discard forgets p, all but its hold on its kind.
func (e *Engine) discard(p *pod) {
	if p.host == nil {
		detail := event.RequestCancel
		if p.details().doomed {
			detail = event.RequestTimeout
			p.app.doomed--
		}
		e.record(event.Application, event.Remove, detail, p.app.ID, p.key, p.kind.size)
	}
	e.takeOut(p)
	if p.app != nil {
		delist(&p.app.pods, p, podInApp)
	}
	e.labelled.file(p, false)
	e.pods.Remove(p)
}

// takeOut ends p's wait or its placement.
func (e *Engine) takeOut(p *pod) {
	if p.host == nil {
		e.withdraw(p)
	} else {
		e.depart(p)
	}
	if r := p.rare; r != nil {
		e.stopTimer(&r.timer)
		r.backoff, r.leavesAt = "", 0
	}
}
