package engine

import (
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/resource"
)

// Record is what is known of one run of an application. It never changes once it is in a [History].
type Record struct {
	ID, Queue string
	User      access.User
	State     State
	// Rejection says why the application has no queue.
	Rejection string
	// Started is when it first ran.
	Submitted, Started, Finished Time
	// Peak is the most that its pods used at once, in each resource.
	Peak  resource.Amount
	Log   []Transition
	Spent []Spending
}

// Transition is an entry into a state.
type Transition struct {
	At    Time
	State State
}

// Spending is what ended pods used on one type of node, in unit-seconds.
type Spending struct {
	InstanceType    string
	Used, Preempted resource.Amount
}

// MaxFinished is how many finished runs a [History] keeps.
const MaxFinished = 10_000

// History is what a partition remembers beyond a session.
type History struct {
	Counts Counts
	// finished is a ring, whose oldest is at next once it is full.
	finished []Record
	next     int
}

// Counts only grow.
type Counts struct {
	Placed, Released, Refused, NodesRemoved uint64
	// Evicted is by [EvictionCause], and Entered by [State].
	Evicted [ForQuota + 1]uint64
	Entered [stateCount]uint64
}

// QueueCounts are about the applications directly in a queue. They only grow.
type QueueCounts struct {
	Placed, Released, Evicted uint64
	Entered                   [stateCount]uint64
	// Waits counts placements by the first of [WaitBounds] that their wait was within,
	// and last those that took longer.
	Waits       [len(WaitBounds) + 1]uint64
	WaitSeconds float64
}

// WaitBounds are the buckets for the time from a pod's creation to its placement.
var WaitBounds = [...]time.Duration{
	100 * time.Millisecond, time.Second, 5 * time.Second, 15 * time.Second,
	time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour,
}

// NewHistory returns an empty history.
func NewHistory() *History { return &History{} }

// Finished yields the finished runs, oldest first.
func (h *History) Finished(yield func(*Record) bool) {
	for i := range h.finished {
		if !yield(&h.finished[(h.next+i)%len(h.finished)]) {
			return
		}
	}
}

func (h *History) add(r Record) {
	if len(h.finished) < MaxFinished {
		h.finished = append(h.finished, r)
		return
	}
	h.finished[h.next] = r
	h.next = (h.next + 1) % MaxFinished
}

func (app *application) notePeak() {
	if len(app.held) == 0 {
		app.Peak.Raise(app.used)
	} else {
		app.Peak.Raise(app.allocated())
	}
}

func (e *Engine) countPlacement(p *pod) {
	e.history.Counts.Placed++
	counts := &p.app.queue.counts
	wait := max(0, time.Duration(e.now-p.created))
	bucket, _ := slices.BinarySearch(WaitBounds[:], wait)
	counts.Placed++
	counts.Waits[bucket]++
	counts.WaitSeconds += wait.Seconds()
}

func (e *Engine) countRelease(p *pod) {
	app := p.app
	e.history.Counts.Released++
	app.queue.counts.Released++

	i := slices.IndexFunc(app.Spent, func(s Spending) bool { return s.InstanceType == p.host.instanceType })
	if i < 0 {
		i, app.Spent = len(app.Spent), append(app.Spent, Spending{InstanceType: p.host.instanceType})
	}
	seconds := int64(time.Duration(e.now-p.placedAt) / time.Second)
	if seconds == 0 {
		return
	}
	spent := make(resource.Amount, len(p.kind.size))
	for j, v := range p.kind.size {
		spent[j] = min(v, math.MaxInt64/seconds) * seconds
	}
	app.Spent[i].Used.AddSaturating(spent)
	if p.evicted {
		app.Spent[i].Preempted.AddSaturating(spent)
	}
}
