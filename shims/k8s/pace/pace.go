// Package pace shares the API server's capacity among the shim's writes.
//
// Binds come first. Background writes, such as events, trickle while binds are
// busy and follow once the burst is over. Urgent writes, such as the condition that an
// autoscaler acts on, never queue behind either.
package pace

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Lane is the standing of a write.
type Lane uint8

// The lanes.
const (
	Binds Lane = iota
	Urgent
	Background
)

const (
	// urgentShare is the part of a request limit that urgent writes can always have.
	urgentShare = 0.25
	// burstBacklog is the number of unfinished binds that makes a burst.
	burstBacklog = 8
	// burstRate is the number of binds a second that makes one, however promptly they finish.
	burstRate = 200
	// trickle is how long a background write yields during a burst, and how long a burst
	// must have been over to count as such.
	trickle = 250 * time.Millisecond
)

// Pacer decides when a write may go. It is safe for concurrent use.
type Pacer struct {
	limits  atomic.Pointer[limits]
	backlog atomic.Int64
	// calm runs dry when binds come faster than burstRate.
	calm      *rate.Limiter
	started   time.Time
	busyUntil atomic.Int64 // since started, so that it follows the monotonic clock
}

type limits struct {
	all, urgent *rate.Limiter
}

// New returns a pacer without a request limit.
func New() *Pacer { return &Pacer{started: time.Now(), calm: rate.NewLimiter(burstRate, burstRate/4)} }

// Limit caps the requests per second of all lanes together. Both figures are above 0.
func (p *Pacer) Limit(qps float64, burst int) {
	p.limits.Store(&limits{
		all:    rate.NewLimiter(rate.Limit(qps), burst),
		urgent: rate.NewLimiter(rate.Limit(qps*urgentShare), max(int(float64(burst)*urgentShare), 1)),
	})
}

// AddBacklog counts binds that are due, or with a negative n, that are done.
func (p *Pacer) AddBacklog(n int) {
	if after := p.backlog.Add(int64(n)); max(after, after-int64(n)) >= burstBacklog {
		p.noteBurst()
	}
}

func (p *Pacer) noteBurst() {
	p.busyUntil.Store(int64(time.Since(p.started) + trickle))
}

func (p *Pacer) busy() bool {
	return p.backlog.Load() >= burstBacklog || time.Since(p.started) < time.Duration(p.busyUntil.Load())
}

// Wait returns when a write in the lane may go, or with an error when ctx ends.
func (p *Pacer) Wait(ctx context.Context, lane Lane) error {
	if lane == Binds && !p.calm.Allow() {
		p.noteBurst()
	}
	if lane == Background && p.busy() {
		select {
		case <-time.After(trickle):
		case <-ctx.Done():
		}
	}
	limits := p.limits.Load()
	switch {
	case limits == nil:
		return ctx.Err()
	case lane != Urgent:
		return limits.all.Wait(ctx)
	case limits.all.Allow():
		return ctx.Err()
	}
	err := limits.urgent.Wait(ctx)
	limits.all.Reserve() // The other lanes make up for it.
	return err
}
