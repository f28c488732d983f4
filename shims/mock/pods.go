package mock

import (
	"slices"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

type pod struct {
	key  string
	job  *job
	task *workload.Task
	// serial numbers the pod within its job, and place is its index in job.pods.
	serial, place int32
	slot          uint32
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

// addPods makes pods that the job is owed.
func (s *Simulation) addPods(j *job, task *workload.Task, n int, created time.Time) {
	pods, members := make([]pod, n), s.members[:0]
	j.pods = slices.Grow(j.pods, n)
	for i := range pods {
		p := &pods[i]
		*p = pod{job: j, task: task, serial: int32(j.made), place: int32(len(j.pods)), created: created}
		if j.made == 0 && j.HasDriver() {
			j.driver = p
		}
		j.made++
		j.owed--
		j.pods = append(j.pods, p)
		s.pods.add(p)
		s.tally.submitted()
		members = append(members, p.member())
	}
	s.members = members
	s.declare(j, task, j.describePod(task, created), members...)
}

func (s *Simulation) declare(j *job, task *workload.Task, description *allotv1.Pod, members ...session.Member) {
	s.fail(s.client.SetPods(description, j.app, task.Shape.Shape, members...))
	s.link.stir()
}

func (p *pod) member() session.Member {
	return session.Member{Key: p.key, Name: p.name(), Originator: p.serial == 0}
}

func (p *pod) name() string {
	return p.job.id + "-" + p.task.Name + "-" + strconv.Itoa(int(p.serial))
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
	s.declare(p.job, p.task, description, p.member())
}

func (s *Simulation) removePod(p *pod, now time.Time) {
	j := p.job
	last := j.pods[len(j.pods)-1]
	j.pods[p.place], last.place = last, p.place
	j.pods = j.pods[:len(j.pods)-1]
	s.pods.remove(p)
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
