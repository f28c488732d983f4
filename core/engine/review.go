package engine

import "time"

// The engine has no clock, so it estimates what a review costs from what it does, and
// pauses before the next so that reviews take about one part in pauseFactor of the time.
const (
	costOfLine    = 3 * time.Microsecond
	costOfPod     = 200 * time.Nanosecond
	costOfSite    = 50 * time.Nanosecond
	costOfPassing = 20 * time.Nanosecond

	pauseFactor = 20
	minPause    = 10 * time.Millisecond
	maxPause    = time.Second
	// stint is how much one review spends on plans and on describing nodes, which it can put off.
	stint = 20 * time.Millisecond
	// maxDelay is how long a review that is due waits for the allocation loop to come to rest.
	maxDelay = time.Second
)

// reviewState is what lasts from one review to the next.
type reviewState struct {
	// changes counts all that could alter a review's findings.
	changes uint64
	// nodeChanges counts the nodes that have joined, left or been described otherwise.
	nodeChanges uint64
	// due is the time of the first change since the last review, or when that review
	// asked for another. It is 0 if there is no call for one.
	due Time
	// last is the time of the last review. It met so many lines, and earned so long a pause.
	last  Time
	lines int
	pause time.Duration

	// benched are asks that may not have been told why they cannot be tried.
	benched  []*pod
	passings []passing
	// capped are the queues with quota preemption.
	capped    []*queue
	heldHosts map[string]bool
}

// review is one look at all waiting work, with what it works out along the way.
type review struct {
	*Engine
	// effort is the estimated cost so far, and spent that of the work limited by stint.
	effort, spent time.Duration
	preempted     bool

	// fits remembers which needs the nodes have room for.
	fits map[*need]bool
	// demands is what the lines seen so far would take of each account that has limits.
	demands  map[*account]*demand
	starting map[*application]bool
	censuses map[*need]*NodesReason

	rivals     map[gateKey][]*passing
	notHeldOff map[rankedGate]bool
	sitings    int
	// gathering are the accounts on whose quota a holder waits.
	gathering map[*account]bool
	// lastAllowed is the holder with which the cap on holds is reached, if it is.
	lastAllowed *holder

	victimList
}

func (e *Engine) newReview() *review {
	return &review{
		Engine:     e,
		fits:       map[*need]bool{},
		demands:    map[*account]*demand{},
		starting:   map[*application]bool{},
		censuses:   map[*need]*NodesReason{},
		rivals:     map[gateKey][]*passing{},
		notHeldOff: map[rankedGate]bool{},
		gathering:  map[*account]bool{},
	}
}

// changed notes that something has happened which a review should see.
func (e *Engine) changed() {
	e.reviews.changes++
	e.again(e.now)
}

// Changes returns a number that is different after anything has changed.
func (e *Engine) Changes() uint64 { return e.reviews.changes }

// again asks for a review at a time, or as soon after it as the pause allows.
func (e *Engine) again(at Time) { e.reviews.due = earliest(e.reviews.due, max(at, 1)) }

func (e *Engine) nextReview() Time {
	if e.reviews.due == 0 {
		return 0
	}
	// Once most of the lines have gone, the next review will cost less.
	rs := &e.reviews
	pause := rs.pause / time.Duration(max(1, rs.lines/(e.root.lineCount+1)))
	return max(rs.due, rs.last.Add(min(max(pause, minPause), maxPause)))
}

func (e *Engine) reviewIsDue(busy bool) bool {
	at := e.nextReview()
	return at != 0 && at <= e.now && (!busy || at.Add(maxDelay) <= e.now)
}

func (e *Engine) review() {
	e.refresh()
	e.reviews.due = 0
	r := e.newReview()
	r.tellBenched()
	r.enforceQuotas()
	e.refresh()
	r.tendHolders()
	e.refresh()
	for _, l := range e.root.appendLines(nil) {
		r.consider(l)
	}
	r.markHeldHosts()
	e.reviews.passings = e.reviews.passings[:0]
	e.reviews.last, e.reviews.lines, e.reviews.pause = e.now, e.root.lineCount, pauseFactor*r.effort
	if r.preempted && r.spent > stint {
		e.reviews.pause = r.effort // Its plans are scheduling too, and there are more to make.
	}
}

// consider preempts for the asks of l, or holds room for the first, and tells them why they wait.
func (r *review) consider(l *line) {
	r.effort += costOfLine
	for !l.isGone() && len(l.members()) > 0 {
		o := r.obstacleTo(l)
		if held := r.preemptFor(l, o); held != nil {
			r.preempted = true
			r.refresh()
			if r.report(held, obstacle{kind: WaitsForVictims}); held != l {
				continue
			}
			return
		}
		if held := r.holdFor(l, o); held != nil {
			if r.refresh(); held != l {
				r.report(held, o)
			}
		}
		if !l.isGone() {
			r.report(l, o)
		}
		return
	}
	if l.gang != nil && !l.isGone() {
		r.report(l, obstacle{kind: WaitsForGang})
	}
}

// obstacleTo returns what the allocation loop would find in the way of l. If that is nothing, it is WaitsForTurn.
func (r *review) obstacleTo(l *line) obstacle {
	h := l.holder
	var o obstacle
	switch {
	case h == nil:
		o = limitOn(l.app, l.need.size)
	case h.claim() == startedGang:
		o = r.limitFor(h, l.members()[0].kind.size, now)
	default:
		o = r.limitFor(h, l.need.size, now)
	}
	switch {
	case o.kind == 0 && r.nodesHaveRoom(l):
		return obstacle{kind: WaitsForTurn}
	case h != nil && h.claim() == preemptor, l.hasStarted() && h.hasRoom(soon) && !h.hasRoom(now):
		return obstacle{kind: WaitsForVictims}
	case o.kind == 0:
		return obstacle{kind: WaitsForNodes}
	default:
		return o
	}
}

func (r *review) nodesHaveRoom(l *line) bool {
	h := l.holder
	if h != nil && h.claim() == startedGang {
		hd, _ := r.slotFor(h, l.members()[0])
		return hd != nil
	}
	if h != nil && !h.hasRoom(now) || h == nil && l.findsNoNode() {
		return false
	}
	fits, known := r.fits[l.need]
	if h != nil || !known {
		r.effort += costOfLine * time.Duration(len(l.members()))
		if _, fits = r.wouldFit(l); h == nil {
			r.fits[l.need] = fits
		}
	}
	return fits
}
