// Package lease elects the one shim replica that may write to the cluster.
//
// The election is client-go's. This package adds what a scheduler needs on top: an
// epoch that orders the terms, and a check that is cheap enough to make before every write.
package lease

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// pollPeriod is how often a standby looks at the Lease, and so how long a handover takes.
const pollPeriod = 200 * time.Millisecond

// Election is one replica's part in the contest for a Lease.
type Election struct {
	Leases          coordination.LeasesGetter
	Namespace, Name string
	// Identity is unique to this process.
	Identity string
	// Duration is how long the others wait for a leader that has gone silent.
	Duration time.Duration
}

// Term is one unbroken time as the leader.
type Term struct {
	// Epoch is higher than that of every earlier term.
	Epoch uint64
	// Held reports whether no other replica can have taken over yet. It goes by the
	// clock, so it is right even in a process that has just woken from a pause.
	Held func() bool
}

// Unopposed is the term of a shim that runs without an election.
func Unopposed() Term { return Term{Held: func() bool { return true }} }

// Validate says what is wrong with the election's settings.
func (e Election) Validate() error {
	if e.Duration < time.Second || e.Duration%time.Second != 0 {
		return fmt.Errorf("the lease duration must be a whole number of seconds, at least 1s, not %s", e.Duration)
	}
	return nil
}

// Contest waits until this replica wins a term or ctx ends, and calls lead for that term. The
// context of lead ends with the term, and the Lease is given up only after lead has returned.
func (e Election) Contest(ctx context.Context, lead func(context.Context, Term) error) error {
	termCtx, endTerm := context.WithCancel(ctx)
	defer endTerm()
	lock := &watchedLock{
		Interface: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name},
			Client:     e.Leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: e.Identity},
		},
		safeFor:    e.Duration * 2 / 3,
		renewAfter: e.Duration / 8,
		lost:       endTerm,
	}
	won := make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:            lock,
		LeaseDuration:   e.Duration,
		RenewDeadline:   lock.safeFor,
		RetryPeriod:     pollPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(won) },
			OnStoppedLeading: endTerm,
		},
	})
	if err != nil {
		return fmt.Errorf("setting up the election: %w", err)
	}

	electorCtx, resign := context.WithCancel(context.WithoutCancel(ctx))
	var electing sync.WaitGroup
	electing.Go(func() { elector.Run(electorCtx) })
	select {
	case <-won:
		err = lead(termCtx, Term{Epoch: lock.epoch(), Held: lock.held})
	case <-termCtx.Done():
	}
	resign()
	electing.Wait()
	return err
}
