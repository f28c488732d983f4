package server

import (
	"time"

	"github.com/allot-scheduler/allot/core/engine"
)

// Clock is the time that engines see. Heartbeats and time slices are about the
// machine, and use the real time whatever the Clock says.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f once d has passed, unless stop is called first.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

// steadyTime follows a clock forwards but not backwards. After the clock is set
// back it goes on at its normal pace, so that timeouts still run.
type steadyTime struct {
	clock  Clock
	origin time.Time
	// offset is the engine's time at origin.
	offset engine.Time
}

func (s *steadyTime) now() engine.Time {
	now := s.clock.Now()
	elapsed := engine.Time(now.Sub(s.origin))
	s.offset = max(s.offset, engine.Time(now.UnixNano())-elapsed)
	return s.offset + elapsed
}
