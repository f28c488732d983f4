package mock

import "time"

// restBetweenRounds lets the core take in the new jobs, which are no part of a refill.
const restBetweenRounds = time.Millisecond

// turnover is the state of a workload.Turnover.
type turnover struct {
	// running holds the pods in the order of their starts.
	running []*pod
	rounds  int
	// released is when the round began, and missing how many placements it still lacks.
	released time.Time
	missing  int
	// busy is the time that the rounds have taken.
	busy time.Duration

	jobs, deficit int
}

// release begins a round.
func (s *Simulation) release() {
	t := &s.turnover
	t.missing = min(s.workload.Turnover.Pods, len(t.running))
	now := time.Now()
	for _, p := range t.running[:t.missing] {
		s.finish(p, now)
	}
	// The releases are sent as one batch, when this returns.
	t.running, t.released = t.running[t.missing:], time.Now()
}

func (s *Simulation) refilled(p *pod, now time.Time) {
	t := &s.turnover
	t.running = append(t.running, p)
	if t.missing == 0 {
		return
	}
	t.deficit++
	if t.missing--; t.missing > 0 {
		return
	}
	t.busy += now.Sub(t.released)
	if t.rounds++; t.rounds == s.workload.Turnover.Rounds {
		s.poke()
		return
	}
	s.at(now, s.restock)
}

func (s *Simulation) restock() {
	for t := &s.turnover; t.deficit > 0; t.jobs++ {
		job := s.workload.Turnover.Job(t.jobs)
		t.deficit -= job.Tasks[0].Pods
		s.submit(job, 0)
	}
	s.at(time.Now().Add(restBetweenRounds), s.release)
}
