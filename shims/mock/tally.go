package mock

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/shims/mock/workload"
)

const maxFaults = 10

// tally counts what happens. Its size does not grow with the length of a run.
type tally struct {
	Counts
	// unexplained counts the waiting pods that have no reason but their turn.
	unexplained int
	// clock is when the first job was sent, and is zero before.
	clock, lastPlacement, lastAnswer time.Time
	waits                            histogram
	queues                           map[string]*queueTally
	faults                           []string
}

type queueTally struct {
	Name            string
	Placed, Evicted int
	waited          time.Duration
	use, peak       []workload.Amount
	// used is the integral of use over the clock's seconds, up to since. It is in the order of use.
	used  []float64
	since time.Time
}

func (t *tally) queue(name string) *queueTally {
	q := t.queues[name]
	if q == nil {
		q = &queueTally{Name: name}
		t.queues[name] = q
	}
	return q
}

// startClock leaves the placing of the background out of the figures.
func (t *tally) startClock(now time.Time) {
	t.Background, t.Placed = t.Placed, 0
	t.clock, t.lastPlacement, t.lastAnswer, t.waits = now, now, now, histogram{}
	for _, q := range t.queues {
		q.Placed, q.waited, q.since = 0, 0, now
		clear(q.used)
	}
}

func (t *tally) submitted() {
	t.Submitted++
	t.Waiting++
	t.unexplained++
}

func (t *tally) placed(p *pod, now time.Time) {
	t.Waiting--
	t.unexplained--
	t.Placed++
	t.Running++
	t.lastPlacement, t.lastAnswer = now, now
	wait, q := now.Sub(p.created), p.job.queue
	t.waits.add(wait)
	q.Placed++
	q.waited += wait
	q.charge(p, 1, now)
}

func (t *tally) removed(p *pod, now time.Time) {
	if p.node != nil {
		t.Running--
		p.job.queue.charge(p, -1, now)
		return
	}
	t.Waiting--
	if p.why == nil {
		t.unexplained--
	}
}

func (t *tally) move(j *job, to *queueTally, now time.Time) {
	for _, p := range j.pods {
		if p.node != nil {
			j.queue.charge(p, -1, now)
			to.charge(p, 1, now)
		}
	}
	j.queue = to
}

func (q *queueTally) charge(p *pod, sign int64, now time.Time) {
	q.integrate(now)
	for _, need := range p.task.Shape.Needs {
		use, peak := amountOf(&q.use, need.Name), amountOf(&q.peak, need.Name)
		use.Value += sign * need.Value
		peak.Value = max(peak.Value, use.Value)
	}
	q.used = append(q.used, make([]float64, len(q.use)-len(q.used))...)
}

func (q *queueTally) integrate(now time.Time) {
	seconds := now.Sub(q.since).Seconds()
	for i, use := range q.use {
		q.used[i] += seconds * float64(use.Value)
	}
	q.since = now
}

// fault records a decision that a sound core would never make.
func (t *tally) fault(format string, args ...any) {
	if len(t.faults) < maxFaults {
		t.faults = append(t.faults, fmt.Sprintf(format, args...))
	}
}

func (t *tally) verdict() error {
	if len(t.faults) == 0 {
		return nil
	}
	return fmt.Errorf("the core made wrong decisions:\n%s", strings.Join(t.faults, "\n"))
}

// histogram keeps durations to within a hundredth.
type histogram struct {
	buckets []int
	count   int
	sum     float64
	max     time.Duration
}

const bucketsPerE = 100

func (h *histogram) add(d time.Duration) {
	bucket := int(math.Log1p(float64(max(d, 0))) * bucketsPerE)
	h.buckets = append(h.buckets, make([]int, max(0, bucket+1-len(h.buckets)))...)
	h.buckets[bucket]++
	h.count++
	h.sum += float64(d)
	h.max = max(h.max, d)
}

func (h *histogram) mean() time.Duration { return time.Duration(h.sum / float64(max(1, h.count))) }

func (h *histogram) quantile(q float64) time.Duration {
	below := 0
	for bucket, count := range h.buckets {
		if below += count; count > 0 && float64(below) >= q*float64(h.count) {
			return min(h.max, time.Duration(math.Expm1((float64(bucket)+0.5)/bucketsPerE)))
		}
	}
	return 0
}
