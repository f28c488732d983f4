package mock

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

type pod struct {
	key  string
	job  *job
	task *workload.Task
	// serial numbers the pod within its job, and place is its index in job.pods.
	serial, place int32
	created       time.Time
	// why is the reason that a waiting pod has been given, if it is more than its turn.
	why *allotv1.Wait
	// node is nil while the pod waits.
	node    *node
	end     *event
	evicted bool
}

// describePod returns what the pods of a task have in common.
func (j *job) describePod(task *workload.Task, created time.Time) *allotv1.Pod {
	description := &allotv1.Pod{
		Namespace: j.Namespace, Labels: j.labels(task), Priority: task.Priority, CreateTime: created.UnixNano(),
		RequiredNode: task.RequiredNode, AvoidPreemption: task.AvoidPreemption, NeverPreempts: task.NeverPreempts,
	}
	if j.Gang != nil {
		description.TaskGroup = task.Name
	}
	return description
}

func (s *Simulation) makePod(j *job, task *workload.Task, description *allotv1.Pod, created time.Time) {
	p := &pod{key: newUID(), job: j, task: task, serial: int32(j.made), place: int32(len(j.pods)), created: created}
	if j.made == 0 && j.HasDriver() {
		j.driver = p
	}
	j.made++
	j.owed--
	j.pods = append(j.pods, p)
	s.pods[p.key] = p
	s.tally.submitted()
	s.declare(p, description)
}

func (s *Simulation) declare(p *pod, description *allotv1.Pod) {
	description.Key, description.Name, description.Originator = p.key, p.name(), p.serial == 0
	s.fail(s.client.SetPod(description, p.job.app, p.task.Shape.Shape))
	s.link.stir()
}

func (p *pod) name() string {
	return p.job.id + "-" + p.task.Name + "-" + strconv.Itoa(int(p.serial))
}

// newUID returns a key like those of Kubernetes. It is not seeded, since a key is never to be used again.
func newUID() string {
	var raw [16]byte
	binary.LittleEndian.PutUint64(raw[:], rand.Uint64())
	binary.LittleEndian.PutUint64(raw[8:], rand.Uint64())
	uid := make([]byte, 0, 36)
	for _, part := range [][]byte{raw[:4], raw[4:6], raw[6:8], raw[8:10]} {
		uid = append(hex.AppendEncode(uid, part), '-')
	}
	return string(hex.AppendEncode(uid, raw[10:]))
}

// start runs a pod on a node.
func (s *Simulation) start(p *pod, n *node, now time.Time) {
	s.explain(p, nil, now)
	if overdrawn := n.add(p); overdrawn != "" {
		s.tally.fault("node %s has no room for the %s of pod %s", n.Name, overdrawn, p.name())
	}
	s.tally.placed(p, now)
	if runFor := p.task.RunFor.Draw(s.random); runFor != workload.Never {
		p.end = s.after(now, runFor, func() { s.finish(p, time.Now()) })
	}
	s.started(p, now)
	if s.workload.Turnover != nil {
		s.refilled(p, now)
	}
	s.checkProgress()
}

// evict ends a pod, after its grace if it has one.
func (s *Simulation) evict(p *pod, now time.Time) {
	p.evicted = true
	s.tally.Evicted++
	p.job.queue.Evicted++
	if p.task.Grace == 0 {
		s.kill(p, now)
		return
	}
	gone := now.Add(s.byClock(p.task.Grace))
	s.agenda.cancel(p.end)
	p.end = s.at(gone, func() { s.kill(p, time.Now()) })
	description := p.job.describePod(p.task, p.created)
	description.Node, description.LeaveTime = p.node.Name, gone.UnixNano()
	s.declare(p, description)
}

func (s *Simulation) removePod(p *pod, now time.Time) {
	j := p.job
	last := j.pods[len(j.pods)-1]
	j.pods[p.place], last.place = last, p.place
	j.pods = j.pods[:len(j.pods)-1]
	delete(s.pods, p.key)
	s.agenda.cancel(p.end)
	if p.node != nil {
		p.node.remove(p)
	}
	s.tally.removed(p, now)
	s.client.RemovePod(p.key)
	s.link.stir()
	s.checkProgress()
}

// explain records why a pod waits; nil means that it only waits for its turn.
func (s *Simulation) explain(p *pod, why *allotv1.Wait, now time.Time) {
	switch {
	case p.why == nil && why != nil:
		s.tally.unexplained--
		s.tally.lastAnswer = now
	case p.why != nil && why == nil:
		s.tally.unexplained++
	}
	p.why = why
}

// checkProgress wakes the loop when a phase may be done.
func (s *Simulation) checkProgress() {
	if s.tally.unexplained == 0 {
		s.poke()
	}
}
