package mock

import (
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
)

// handler asks for every feature, as the Kubernetes shim does.
func (s *Simulation) handler() session.Handler {
	return session.Handler{
		Place:               guarded(s, s.place),
		PlaceGang:           guarded(s, s.placeGang),
		Wait:                guarded(s, s.wait),
		Evict:               guarded(s, s.eviction),
		Memo:                guarded(s, s.memo),
		NodeHold:            guarded(s, s.nodeHold),
		Notice:              guarded(s, s.notice),
		Rejection:           guarded(s, s.rejection),
		ConfigurationResult: guarded(s, s.configured),
		Connected:           guarded(s, s.connected),
		Disconnected:        guarded(s, s.disconnected),
		Ready:               func() { s.locked(s.ready) },
		Idle:                func() { s.locked(s.idle) },
	}
}

func guarded[T any](s *Simulation, handle func(T)) func(T) {
	return func(decision T) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.link.stir()
		handle(decision)
	}
}

func (s *Simulation) place(placement session.Placement) {
	p := s.pods.get(placement.Pod)
	if p == nil {
		return
	}
	// After a resync, a gang may have started though the mock never heard of it.
	if j := p.job; j.Gang != nil && j.Gang.Hard && p.task.MinMembers > 0 && !j.gangStarted && j.session == s.link.sessions {
		s.tally.fault("pod %s was placed before its hard gang started", p.name())
	}
	if s.workload.BindsPerSecond == 0 && s.workload.RefusedShare == 0 && s.nodes[placement.Node] != nil {
		if s.client.Begin(placement) {
			s.run(p, placement, time.Now())
		}
		return
	}
	s.queueBind([]session.Placement{placement})
}

func (s *Simulation) placeGang(gang session.GangPlacement) {
	if j := s.jobs[gang.Application]; j != nil {
		j.gangStarted = true
		s.queueBind(gang.Placements)
	}
}

// binder spaces binds out, as an API server would.
type binder struct {
	busyUntil time.Time
}

func (s *Simulation) queueBind(placements []session.Placement) {
	if s.workload.BindsPerSecond == 0 {
		s.bind(placements)
		return
	}
	b := &s.binder
	if now := time.Now(); b.busyUntil.Before(now) {
		b.busyUntil = now
	}
	s.at(b.busyUntil, func() { s.bind(placements) })
	b.busyUntil = b.busyUntil.Add(time.Duration(float64(len(placements)) / s.workload.BindsPerSecond * float64(time.Second)))
}

// bind starts all of the pods, or none.
func (s *Simulation) bind(placements []session.Placement) {
	var reason string
	for _, placement := range placements {
		if s.nodes[placement.Node] == nil {
			reason = "node " + placement.Node + " has left"
		}
	}
	switch {
	case !s.client.Begin(placements...):
		reason = "a placement of the gang has lapsed"
	case s.workload.RefusedShare > 0 && s.random.Float64() < s.workload.RefusedShare:
		reason = "the workload fails a share of its binds"
		s.tally.Refused += len(placements)
	case reason != "":
		s.tally.Refused += len(placements)
	}
	now := time.Now()
	for _, placement := range placements {
		if reason != "" {
			s.client.Refuse(placement, reason)
			s.link.stir()
		} else {
			s.run(s.pods.get(placement.Pod), placement, now)
		}
	}
}

func (s *Simulation) run(p *pod, placement session.Placement, now time.Time) {
	if p.node != nil {
		s.tally.fault("pod %s was placed on %s and again on %s", p.name(), p.node.Name, placement.Node)
		return
	}
	s.start(p, s.nodes[placement.Node], now)
}

func (s *Simulation) wait(why *allotv1.Wait) {
	keys, now := why.PodKeys, time.Now()
	why.PodKeys = nil // Each pod keeps the reason, and none needs the list.
	for _, key := range keys {
		switch p := s.pods.get(key); {
		case p == nil || p.node != nil:
		case why.Reason == allotv1.WaitReason_WAIT_REASON_GANG_TIMED_OUT:
			s.tally.Failed += len(p.job.pods)
			s.endJob(p.job, now)
		case why.Reason == allotv1.WaitReason_WAIT_REASON_TURN:
			s.explain(p, nil, now)
		default:
			s.explain(p, why, now)
		}
	}
	s.checkProgress()
}

func (s *Simulation) eviction(eviction *allotv1.Eviction) {
	if p := s.pods.get(eviction.PodKey); p != nil && p.node != nil && !p.evicted {
		s.evict(p, time.Now())
	}
}

// memo tells which queue the placement rules chose, which may not be the one asked for.
func (s *Simulation) memo(memo *allotv1.Memo) {
	if j := s.jobs[memo.ApplicationId]; j != nil && memo.Queue != "" && memo.Queue != j.queue.Name {
		s.tally.move(j, s.tally.queue(memo.Queue), time.Now())
	}
}

func (s *Simulation) notice(*allotv1.Notice) { s.tally.Notices++ }

// rejection ends the run: the workload holds something that the core does not take, and would wait for ever.
func (s *Simulation) rejection(r *allotv1.Rejection) {
	id := r.Id
	if p := s.pods.get(id); p != nil {
		id = p.name()
	}
	s.fail(fmt.Errorf("the core rejected %s %s: %s", r.Kind, id, r.Reason))
}
