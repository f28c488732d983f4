// Package query is the core's query service.
//
// A call copies plain data from the engine's views between slices of scheduling, a
// little at a time, and turns it into protobuf on its own goroutine. So a reader
// costs the engine only the copying, and a slow one costs it nothing.
//
// A long list is read in two steps: first the names, of which only those that
// can be on the page are kept; then the objects, chunk by chunk, each sent before the next is read.
package query

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/metrics"
	"github.com/allot-scheduler/allot/core/reader"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/merge"
)

// Service answers queries about the partitions of a core.
type Service struct {
	allotv1.UnimplementedQueryServiceServer
	core    *server.Server
	metrics *metrics.Metrics

	timelines byPartition[timeline]
	audits    byPartition[*audit]
	documents byPartition[document]
	streams   streams
	// merged numbers the events of all partitions, when there are several.
	merged *merge.EventLog
	// These each admit one call, since their work is heavy.
	auditing, dumping, validating turnstile
}

// New returns the service of a core, whose observer should be m.
func New(core *server.Server, m *metrics.Metrics) *Service {
	return &Service{
		core: core, metrics: m, merged: merge.NewEventLog(),
		auditing: make(turnstile, 1), dumping: make(turnstile, 1), validating: make(turnstile, 1),
	}
}

// Register adds the service to a gRPC server.
func (s *Service) Register(registrar grpc.ServiceRegistrar) {
	allotv1.RegisterQueryServiceServer(registrar, s)
}

// Run samples the history and runs the health checks until ctx ends, and then returns nil.
func (s *Service) Run(ctx context.Context) error {
	var tasks sync.WaitGroup
	tasks.Go(func() { s.keepHistory(ctx) })
	tasks.Go(func() { s.keepAuditing(ctx) })
	tasks.Wait()
	return nil
}

var (
	errNoPartition = status.Error(codes.NotFound, "Partition not found")
	errNoSession   = status.Error(codes.Unavailable, "No shim has synced with this core yet")
)

// configured finds a partition whose queues are known, though perhaps only from the configuration file.
func (s *Service) configured(name string) (*server.Partition, error) {
	name = cmp.Or(name, config.DefaultPartition)
	if p, ok := s.core.Partition(name); ok {
		return p, nil
	}
	// A core knows which partitions exist only from its configuration.
	missing := false
	for _, p := range s.core.Partitions() {
		if c := p.Status().Config; c != nil {
			if _, listed := c.Partition(name); listed {
				return nil, notSynced(name)
			}
		}
		missing = missing || p.Status().Synced
	}
	if missing {
		return nil, errNoPartition
	}
	return nil, errNoSession
}

// partition finds a partition whose nodes and applications are known.
func (s *Service) partition(name string) (*server.Partition, error) {
	p, err := s.configured(name)
	if err == nil && !hasSynced(p.Status()) {
		return nil, notSynced(p.Name())
	}
	return p, err
}

func hasSynced(state server.Status) bool { return state.Synced && !state.Since.IsZero() }

func notSynced(partition string) error {
	return status.Errorf(codes.Unavailable, "Partition %.100s has not synced yet", partition)
}

// selected returns the named partition or, for no name, all.
func (s *Service) selected(name string) ([]*server.Partition, error) {
	if name != "" {
		p, err := s.configured(name)
		return []*server.Partition{p}, err
	}
	if all := s.core.Partitions(); len(all) > 0 {
		return all, nil
	}
	return nil, errNoSession
}

// gather merges the answers of the named partition or, for no name, of all that have one.
func gather[R proto.Message](s *Service, name string, answer func(*server.Partition) (R, error)) (whole R, err error) {
	partitions, err := s.selected(name)
	if err != nil {
		return whole, err
	}
	if len(partitions) == 1 {
		return answer(partitions[0])
	}
	merged, answered := whole.ProtoReflect().New().Interface().(R), false
	for _, p := range partitions {
		var part R
		if part, err = answer(p); status.Code(err) == codes.Unavailable {
			continue
		} else if err != nil {
			return whole, err
		}
		merge.Into(merged, part)
		answered = true
	}
	if !answered {
		return whole, err
	}
	return merged, nil
}

// read runs f on the partition's goroutine, and returns the resource names for what it copied.
func read(ctx context.Context, p *server.Partition, f func(*engine.Engine)) (n names, err error) {
	err = p.Read(ctx, func(e *engine.Engine, _ *event.Ring) {
		f(e)
		n = e.ResourceNames()
	})
	return n, readError(p, err)
}

// readAll is [reader.All] with the errors of this service.
func readAll[T any](ctx context.Context, p *server.Partition, view func(*engine.Engine) iter.Seq[T]) ([]T, names, error) {
	items, n, err := reader.All(ctx, p, view)
	return items, n, readError(p, err)
}

// readEach visits what [reader.Batches] reads. An item is good only during its visit.
func readEach[T any](ctx context.Context, p *server.Partition, view func(*engine.Engine) iter.Seq[T], visit func(*T, names)) error {
	return readError(p, reader.Batches(ctx, p, view, func(items []T, n []string) {
		for i := range items {
			visit(&items[i], n)
		}
	}))
}

func readError(p *server.Partition, err error) error {
	switch {
	case errors.Is(err, server.ErrNotSynced):
		return notSynced(p.Name())
	case errors.Is(err, server.ErrStopped):
		return status.Error(codes.Unavailable, "The core is stopping")
	default:
		return status.FromContextError(err).Err()
	}
}

// among keeps the partitions that are wanted, or all if none are named.
func among(partitions []*server.Partition, wanted []string) []*server.Partition {
	return slices.DeleteFunc(partitions, func(p *server.Partition) bool { return len(wanted) > 0 && !slices.Contains(wanted, p.Name()) })
}

// turnstile admits as many calls at a time as it has room for.
type turnstile chan struct{}

func (t turnstile) enter(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

func (t turnstile) leave() { <-t }

// byPartition is a value for each partition, for use from any goroutine.
type byPartition[T any] struct{ values sync.Map }

func (b *byPartition[T]) get(p *server.Partition) T {
	stored, _ := b.values.Load(p)
	value, _ := stored.(T)
	return value
}

func (b *byPartition[T]) set(p *server.Partition, value T) { b.values.Store(p, value) }
