package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
)

// The errors of [Partition.Read].
var (
	ErrNotSynced = errors.New("the partition's shim has not finished its snapshot")
	ErrStopped   = errors.New("the core is stopping")
)

// Status is the state of a partition outside its engine. Do not change what it refers to.
type Status struct {
	// These are from the Hello of the latest session.
	Shim, ClusterID  string
	Epoch            uint64
	BuildInformation map[string]string
	Features         []allotv1.Feature
	// Since is when that Hello came. It is zero if there has been none.
	Since time.Time
	// Connected says that the session is still open.
	Connected bool
	// Synced says that the engine holds a whole snapshot, and so may be read.
	Synced bool

	// Config is the whole configuration in force, or nil if there has been no good one.
	Config *config.Config
	// ConfigRevision is the shim's name for it.
	ConfigRevision string
	FromFile       bool
	// Refusal says why the latest configuration is not in force.
	Refusal string
	// Fallback says why the shim sent an older configuration than its current one.
	Fallback string

	Counters Counters
}

// Counters count over all the sessions of a partition.
type Counters struct {
	Sessions, Updates, Rejections, Placements, DroppedNotices uint64
	// Reloads counts the configurations that were put in force, the first included.
	Reloads, RefusedReloads uint64
	// ReadTime is how long readers have had the partition's goroutine.
	ReadTime time.Duration
}

// Partition is how other goroutines reach the one that runs a partition's engine.
type Partition struct {
	name   string
	server *Server

	// calls run on the partition's goroutine as soon as it is between slices, and
	// reads when readers have time left too.
	calls, reads chan func(*loop)
	woken        chan struct{}

	mu        sync.Mutex
	status    Status
	nextEvent uint64
	// newEvents is made by a waiting reader, and closed when nextEvent grows.
	newEvents chan struct{}
}

func newPartition(server *Server, name string) *Partition {
	return &Partition{
		name: name, server: server,
		calls: make(chan func(*loop)), reads: make(chan func(*loop)), woken: make(chan struct{}, 1),
	}
}

// Name is in lower case.
func (p *Partition) Name() string { return p.name }

// Status never waits for the engine.
func (p *Partition) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// Read runs f on the partition's goroutine, between slices of scheduling. f must
// change nothing, and should copy what it needs in about a millisecond: readers
// together get a tenth of the time of a busy partition. If Read fails, f never runs.
//
// After a session has ended, its last state can be read until the next begins.
func (p *Partition) Read(ctx context.Context, f func(e *engine.Engine, events *event.Ring)) error {
	result := ErrNotSynced
	if !p.Status().Synced {
		return result
	}
	if err := p.await(ctx, p.reads, func(l *loop) {
		if l.status.Synced {
			f(l.engine, l.events)
			result = nil
		}
	}); err != nil {
		return err
	}
	return result
}

// NextEvent returns the number that the partition's next event will get.
func (p *Partition) NextEvent() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.nextEvent
}

// NextEvents returns a channel that is closed, at the latest, once the event with number next has been recorded.
func (p *Partition) NextEvents(next uint64) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nextEvent > next {
		recorded := make(chan struct{})
		close(recorded)
		return recorded
	}
	if p.newEvents == nil {
		p.newEvents = make(chan struct{})
	}
	return p.newEvents
}

func (p *Partition) isListed() bool {
	status := p.Status()
	if status.Config != nil && partitionOf(status.Config, p.name) == nil {
		return status.Connected
	}
	return status.Counters.Sessions > 0 || status.FromFile
}

// await has the partition's goroutine run f, and returns when it has.
func (p *Partition) await(ctx context.Context, lane chan<- func(*loop), f func(*loop)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan struct{})
	select {
	case lane <- func(l *loop) { f(l); close(done) }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-p.server.ctx.Done():
		return ErrStopped
	}
}

// wake makes the partition's goroutine take another turn.
func (p *Partition) wake() { signal(p.woken) }

func (p *Partition) publish(status *Status, nextEvent uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if nextEvent != p.nextEvent && p.newEvents != nil {
		close(p.newEvents)
		p.newEvents = nil
	}
	p.status, p.nextEvent = *status, nextEvent
}

// signal leaves a token in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
