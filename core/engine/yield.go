package engine

import "time"

// maxDoublings keeps a time that doubles from overflowing.
const maxDoublings = 16

// yieldAfter is how long a holder that cannot move may at first gain nothing before it yields. It is
// longer than firstPatience, because yielding gives up all that was gathered.
const yieldAfter = 15 * time.Minute

// yielding is how often the holders of an application have given up, and until
// when it may hold no more.
type yielding struct {
	times int
	until Time
}

// yield is for a holder that is about to give up. What it waits for may never end, or only once
// other asks have run, as a driver's executors must. Its application lets those pass for as
// long as it waited, and is twice as patient next time.
func (e *Engine) yield(h *holder) {
	times := h.app.yielded.times
	h.app.yielded = yielding{times: min(times+1, maxDoublings), until: e.now.Add(yieldAfter << times)}
}
