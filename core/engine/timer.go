package engine

import "github.com/allot-scheduler/allot/core/heap"

// timer calls fire once the engine's time reaches at.
type timer struct {
	at       Time
	sequence int64
	fire     func()
	slot     heap.Slot
}

func (t *timer) Before(u *timer) bool {
	return t.at < u.at || t.at == u.at && t.sequence < u.sequence
}

func (t *timer) Slot() *heap.Slot { return &t.slot }

// Advance sets the time, unless that would turn it back, and does what has fallen due.
// Timers wait for the end of the snapshot, since they would judge half a picture.
func (e *Engine) Advance(now Time) {
	e.now = max(e.now, now)
	for e.synced && e.timers.Len() > 0 && e.timers.First().at <= e.now {
		t := e.timers.First()
		e.timers.Remove(t)
		t.fire()
		e.changed()
	}
}

// setTimer starts t, or moves it if it runs.
func (e *Engine) setTimer(t *timer, at Time, fire func()) {
	t.at, t.sequence, t.fire = at, e.nextSequence(), fire
	e.timers.Keep(t, true)
}

func (e *Engine) stopTimer(t *timer) { e.timers.Keep(t, false) }

// earliest returns the earlier of two times, of which either may be 0 for never.
func earliest(a, b Time) Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
