package server

import (
	"sync/atomic"
	"time"

	"github.com/allot-scheduler/allot/core/engine"
)

// alarm wakes a partition at the time that its engine asked for.
type alarm struct {
	// at is 0 while the alarm is not set.
	at   engine.Time
	stop func() bool
	rang atomic.Bool
}

// set keeps an earlier alarm. Waking too soon is harmless, and most calls then touch no timer.
func (a *alarm) set(at engine.Time, now *steadyTime, p *Partition) {
	if a.at != 0 && a.at <= at {
		return
	}
	a.cancel()
	ring := func() {
		a.rang.Store(true)
		p.wake()
	}
	a.at, a.stop = at, now.clock.AfterFunc(time.Duration(at-now.now()), ring)
	// A clock that jumps may have done so since it was read.
	if now.now() >= at {
		ring()
	}
}

// hasRung reports each ring once.
func (a *alarm) hasRung() bool {
	if !a.rang.Swap(false) {
		return false
	}
	a.cancel()
	return true
}

func (a *alarm) cancel() {
	if a.stop != nil {
		a.stop()
	}
	a.at, a.stop = 0, nil
}
