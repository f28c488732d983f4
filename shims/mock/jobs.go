package mock

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

// defaultGangTimeout is the core's, which the mock must know in order to scale it.
const defaultGangTimeout = 15 * time.Minute

type job struct {
	*workload.Job
	// id differs from the job's own after a restart.
	id      string
	attempt int
	app     *session.Application
	queue   *queueTally
	// pods are those that exist, and owed counts those that are yet to be made.
	pods       []*pod
	owed, made int
	driver     *pod
	giveUp     *event
	// plans are the events that would make pods.
	plans []*event

	// session is the one in which the job was submitted.
	session     int
	gangStarted bool
}

func (s *Simulation) startSeries(background bool) {
	for i := range s.workload.Series {
		if series := &s.workload.Series[i]; series.Background == background && series.Count > 0 {
			s.planArrival(series, 0)
		}
	}
}

// planArrival plans one job at a time, since a series may be endless.
func (s *Simulation) planArrival(series *workload.Series, i int) {
	span := min(float64(series.At)+float64(i)*float64(series.Every), float64(workload.Never/2))
	s.after(s.origin, time.Duration(span), func() {
		s.submit(series.Job(i), 0)
		if i+1 < series.Count {
			s.planArrival(series, i+1)
		}
	})
}

func (s *Simulation) submit(spec *workload.Job, attempt int) {
	j := &job{Job: spec, id: spec.ID, attempt: attempt, session: s.link.sessions, queue: s.tally.queue(spec.Queue)}
	if attempt > 0 {
		j.id = fmt.Sprintf("%s.retry%d", spec.ID, attempt)
	}
	app := &allotv1.Application{Id: j.id, Queue: j.Queue, User: j.User, Groups: j.Groups, Tags: map[string]string{"namespace": j.Namespace}}
	var groups []session.Shape
	if j.Gang != nil {
		app.Gang, groups = s.describeGang(j)
	}
	var err error
	j.app, err = s.client.SetApplication(app, groups...)
	for _, task := range j.Tasks {
		j.owed += task.Pods
		err = cmp.Or(task.Shape.Err, err)
	}
	if err != nil {
		s.fail(fmt.Errorf("job %s: %w", j.id, err))
		return
	}
	s.jobs[j.id] = j
	now := time.Now()
	if j.GiveUpAfter > 0 {
		j.giveUp = s.after(now, j.GiveUpAfter, func() {
			s.tally.Withdrawn += len(j.pods)
			s.endJob(j, time.Now())
		})
	}
	for _, task := range j.Tasks {
		if !task.Later {
			s.makePods(j, task, task.Pods, now)
		}
	}
}

func (s *Simulation) describeGang(j *job) (*allotv1.Gang, []session.Shape) {
	timeout := s.byClock(cmp.Or(j.Gang.Timeout, defaultGangTimeout))
	s.link.gangTimeout = max(s.link.gangTimeout, timeout)
	gang := &allotv1.Gang{Hard: j.Gang.Hard, TimeoutSeconds: uint32(min(max(1, math.Ceil(timeout.Seconds())), math.MaxInt32))}
	shapes := make([]session.Shape, len(j.Tasks))
	for i, task := range j.Tasks {
		shapes[i] = task.Shape.Shape
		gang.TaskGroups = append(gang.TaskGroups, &allotv1.TaskGroup{
			Name: task.Name, MinMembers: uint32(task.MinMembers), Namespace: j.Namespace, Labels: j.labels(task),
		})
	}
	return gang, shapes
}

// labels are those that a Job's controller and its author would put on a pod.
func (j *job) labels(task *workload.Task) []string {
	labels := make([]string, 0, len(task.Labels)+4)
	labels = append(labels, workload.JobLabel+"="+j.id, "batch.kubernetes.io/job-name="+j.id, "task="+task.Name)
	if j.Queue != "" {
		labels = append(labels, "queue="+j.Queue)
	}
	return append(labels, task.Labels...)
}

// makePods makes pods that the job is owed. What does not fit in this slice of the loop is left for the next.
func (s *Simulation) makePods(j *job, task *workload.Task, n int, created time.Time) {
	now := min(n, max(s.budget, sliceSize))
	s.addPods(j, task, now, created)
	s.budget -= now
	if n > now {
		// The zero time puts the rest ahead of all else that is due.
		j.plans = append(j.plans, s.at(time.Time{}, func() { s.makePods(j, task, n-now, created) }))
	}
}

// started lets a driver make its executors.
func (s *Simulation) started(p *pod, now time.Time) {
	j := p.job
	s.agenda.cancel(j.giveUp)
	j.giveUp = nil
	if p != j.driver {
		return
	}
	for _, task := range j.Tasks {
		if task.Later {
			j.plans = append(j.plans, s.after(now, task.Delay, func() { s.makePods(j, task, task.Pods, time.Now()) }))
		}
	}
}

// finish ends a pod that has done its work. A driver takes its job with it.
func (s *Simulation) finish(p *pod, now time.Time) {
	j := p.job
	if p == j.driver {
		for _, other := range j.pods {
			if other.node == nil {
				s.tally.Withdrawn++
			} else {
				s.tally.Finished++
			}
		}
		s.endJob(j, now)
		return
	}
	s.tally.Finished++
	s.removePod(p, now)
	s.wrapUp(j, now)
}

// kill ends a pod before its time, and replaces it as a controller would. Without its driver, a job starts over.
func (s *Simulation) kill(p *pod, now time.Time) {
	j := p.job
	if p == j.driver {
		s.tally.Withdrawn += len(j.pods) - 1
		s.endJob(j, now)
		if p.task.Recreate {
			s.submit(j.Job, j.attempt+1)
		}
		return
	}
	s.removePod(p, now)
	if p.task.Recreate {
		j.owed++
		s.makePods(j, p.task, 1, now)
	}
	s.wrapUp(j, now)
}

// wrapUp ends a job that has no work left.
func (s *Simulation) wrapUp(j *job, now time.Time) {
	switch {
	case j.owed > 0:
	case len(j.pods) == 0:
		s.endJob(j, now)
	case len(j.pods) == 1 && j.driver != nil && j.driver.node != nil && j.driver.task.RunFor.Max == workload.Never:
		s.finish(j.driver, now)
	}
}

func (s *Simulation) endJob(j *job, now time.Time) {
	for _, p := range slices.Backward(j.pods) {
		s.removePod(p, now)
	}
	for _, plan := range append(j.plans, j.giveUp) {
		s.agenda.cancel(plan)
	}
	delete(s.jobs, j.id)
	s.client.RemoveApplication(j.id)
}
