package server

import (
	"sync"
	"sync/atomic"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
)

// A backlog counts unsent decisions, and the pods of those that name many.
const (
	// scheduleBacklog is where scheduling stops.
	scheduleBacklog = 8 << 10
	// inputBacklog is where input stops too.
	inputBacklog = 256 << 10
)

// decision is a placement, or else something rarer that the sender will put into words.
type decision struct {
	placement engine.Placement
	build     func() *allotv1.Decision
	weight    int32
	isNotice  bool
}

// outbox carries decisions from a partition to a sender.
type outbox struct {
	// backlog and notices count what has been put in and is not yet sent.
	backlog, notices atomic.Int64
	// filled holds a token when there is something to take.
	filled chan struct{}
	// wakePartition is called when the backlog stops holding the partition up.
	wakePartition func()

	mu                  sync.Mutex
	decisions           []decision
	idleAfter           uint64
	finished, discarded bool
}

func newOutbox(wakePartition func()) *outbox {
	return &outbox{filled: make(chan struct{}, 1), wakePartition: wakePartition}
}

// put takes decisions of a total weight, and returns an empty slice to use next.
func (o *outbox) put(decisions []decision, weight, notices int, idleAfter uint64) []decision {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.idleAfter = idleAfter; o.discarded || len(decisions) == 0 {
		return emptied(decisions)
	}
	o.backlog.Add(int64(weight))
	o.notices.Add(int64(notices))
	signal(o.filled)
	if len(o.decisions) == 0 {
		o.decisions, decisions = decisions, o.decisions
		return decisions
	}
	o.decisions = append(o.decisions, decisions...)
	return emptied(decisions)
}

// take returns all that has been put in, in exchange for an empty slice, and whether that is the last.
func (o *outbox) take(spare []decision) (decisions []decision, last bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	decisions, o.decisions = o.decisions, spare
	return decisions, o.finished
}

// idle returns the idle_after of a heartbeat, which must not overtake a decision.
func (o *outbox) idle() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.decisions) > 0 {
		return 0
	}
	return o.idleAfter
}

// done records that decisions have been sent.
func (o *outbox) done(weight, notices int) {
	o.notices.Add(-int64(notices))
	if o.backlog.Add(-int64(weight))+int64(weight) >= scheduleBacklog {
		o.wakePartition()
	}
}

// finish says that nothing more will be put in.
func (o *outbox) finish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished = true
	signal(o.filled)
}

// discard says that nothing more will be taken out.
func (o *outbox) discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.decisions, o.discarded = nil, true
	o.backlog.Store(0)
	o.wakePartition()
}

// emptied returns the memory of decisions for reuse, unless a burst has made it large.
func emptied(decisions []decision) []decision {
	if cap(decisions) > 2*scheduleBacklog {
		return nil
	}
	clear(decisions)
	return decisions[:0]
}
