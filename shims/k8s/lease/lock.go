package lease

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// releaseTimeout keeps a silent API server from holding up a stop for long.
const releaseTimeout = 5 * time.Second

// watchedLock follows the elector's reads and writes of the Lease, to know at any
// moment whether the term still holds.
type watchedLock struct {
	resourcelock.Interface
	// safeFor is how long a renewal is relied on.
	safeFor time.Duration
	// renewAfter spaces the renewals. The elector has one period for these and for a
	// standby's polls, and the polls have to be frequent.
	renewAfter time.Duration
	// lost ends the term.
	lost func()

	last atomic.Pointer[renewal]
	over atomic.Bool
}

type renewal struct {
	sent        time.Time
	transitions int
}

func (l *watchedLock) epoch() uint64 { return uint64(l.last.Load().transitions) + 1 }

// held reports whether the term holds. Once it has lapsed it stays so, even if a
// late renewal succeeds, since another replica may have led meanwhile.
func (l *watchedLock) held() bool {
	if last := l.last.Load(); last != nil && time.Since(last.sent) > l.safeFor {
		l.end()
	}
	return !l.over.Load()
}

func (l *watchedLock) end() {
	l.over.Store(true)
	l.lost()
}

func (l *watchedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	l.held()
	ctx, cancel := context.WithTimeout(ctx, max(releaseTimeout, l.safeFor/2))
	defer cancel()
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && l.last.Load() != nil && record.HolderIdentity != l.Identity() {
		l.end()
	}
	return record, raw, err
}

func (l *watchedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *watchedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if record.HolderIdentity == "" {
		ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
		defer cancel()
		return l.Interface.Update(ctx, record)
	}
	if last := l.last.Load(); last != nil && time.Since(last.sent) < l.renewAfter {
		return nil
	}
	return l.write(ctx, record, l.Interface.Update)
}

func (l *watchedLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord,
	write func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	sent := time.Now()
	err := write(ctx, record)
	if l.held() && err == nil {
		l.last.Store(&renewal{sent: sent, transitions: record.LeaderTransitions})
	}
	return err
}
