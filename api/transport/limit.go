package transport

import (
	"fmt"
	"hash/maphash"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// The limits on readers of one listener. Shims and probes are not counted, so that
// readers cannot crowd them out.
const (
	// RequestsPerSecond is the rate that one client address may keep up.
	RequestsPerSecond = 10_000
	// RequestBurst is how far it may run ahead of that rate.
	RequestBurst = 20_000
	// MaxOpenRequests bounds the calls and streams in progress.
	MaxOpenRequests = 4096
)

var (
	errTooFast = fmt.Errorf("more than %d requests a second from one address; slow down", RequestsPerSecond)
	errTooMany = fmt.Errorf("%d requests and streams are open already; close some", MaxOpenRequests)
)

// limiter enforces the limits on readers.
type limiter struct {
	// Addresses share buckets by hash, so that memory does not grow with their number.
	buckets [256]*rate.Limiter
	seed    maphash.Seed
	open    atomic.Int32
}

func newLimiter() *limiter {
	l := &limiter{seed: maphash.MakeSeed()}
	for i := range l.buckets {
		l.buckets[i] = rate.NewLimiter(RequestsPerSecond, RequestBurst)
	}
	return l
}

// enter admits a request from an address. If it does, call leave afterwards.
func (l *limiter) enter(address string) error {
	if !l.buckets[uint8(maphash.String(l.seed, hostOf(address)))].Allow() {
		return errTooFast
	}
	if l.open.Add(1) > MaxOpenRequests {
		l.leave()
		return errTooMany
	}
	return nil
}

func (l *limiter) leave() { l.open.Add(-1) }
