package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/internal/logging"
)

// DefaultSilenceLimit is how long a shim may be silent before its session ends.
const DefaultSilenceLimit = 10 * time.Second

// Options are a server's surroundings. The zero value takes its configuration from shims.
type Options struct {
	// ConfigFile is a queues.yaml that is watched, and overrules the queues of shims.
	ConfigFile string
	// SettingsFile is a YAML map of settings that is watched, and overrules those of shims key by key.
	SettingsFile string
	// LDAPDirectory is passed on to [access.ResolverOptions].
	LDAPDirectory string
	SilenceLimit  time.Duration
	Clock         Clock
	Observer      Observer
}

// Observer is told what only the server can time. It is called on partitions' goroutines.
type Observer interface {
	// Slice reports a stretch of scheduling.
	Slice(partition string, took time.Duration, placements int)
}

// Server holds the partitions of a core.
type Server struct {
	options Options
	logs    *logging.Logs
	log     *zap.Logger
	// noisy is for what shims can cause at any rate.
	noisy   *zap.Logger
	started time.Time
	// ctx is the life of the server, and tasks are the goroutines that end with it.
	ctx   context.Context
	tasks *errgroup.Group

	// file is nil without a ConfigFile.
	file     atomic.Pointer[fileState]
	settings settingsStore

	mu         sync.Mutex
	partitions map[string]*Partition

	resolversMu sync.Mutex
	resolvers   map[string]*access.Resolver
}

// Start returns a server that runs until ctx ends, and logs to the logs that ctx
// carries. It fails if a file of the options is unusable.
func Start(ctx context.Context, options Options) (*Server, error) {
	options.SilenceLimit = cmp.Or(options.SilenceLimit, DefaultSilenceLimit)
	if options.Clock == nil {
		options.Clock = systemClock{}
	}
	logs := logging.From(ctx)
	s := &Server{
		options: options, logs: logs, log: logs.Named("core"), started: options.Clock.Now(),
		partitions: map[string]*Partition{}, resolvers: map[string]*access.Resolver{},
	}
	s.tasks, s.ctx = errgroup.WithContext(ctx)
	s.noisy = logging.Sampled(s.log.Named("session"))
	s.settings.init()
	if err := s.followFiles(); err != nil {
		return nil, err
	}
	return s, nil
}

// Wait returns once the server has stopped, with the cause if that was a failure.
func (s *Server) Wait() error {
	<-s.ctx.Done()
	// No partition starts once this lock has been held after the end.
	s.mu.Lock()
	tasks := s.tasks
	s.mu.Unlock()
	return tasks.Wait()
}

// Register adds the scheduler service, health and reflection to a server of package transport.
func (s *Server) Register(registrar reflection.GRPCServer) {
	allotv1.RegisterSchedulerServiceServer(registrar, scheduler{server: s})
	probes := health.NewServer()
	for _, service := range []string{allotv1.SchedulerService_ServiceDesc.ServiceName, allotv1.QueryService_ServiceDesc.ServiceName} {
		probes.SetServingStatus(service, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(registrar, probes)
	context.AfterFunc(s.ctx, probes.Shutdown)
	reflection.Register(registrar)
}

// Clock returns the clock that the engines see.
func (s *Server) Clock() Clock { return s.options.Clock }

// Started returns when the server started.
func (s *Server) Started() time.Time { return s.started }

// Partitions returns, by name, the partitions that have had a session or are in the configuration file.
// One that the configuration leaves out is listed only while its shim is connected.
func (s *Server) Partitions() []*Partition {
	listed := slices.DeleteFunc(s.allPartitions(), func(p *Partition) bool { return !p.isListed() })
	slices.SortFunc(listed, func(a, b *Partition) int { return strings.Compare(a.name, b.name) })
	return listed
}

// Partition finds one of [Server.Partitions]. Case does not matter.
func (s *Server) Partition(name string) (*Partition, bool) {
	s.mu.Lock()
	p := s.partitions[strings.ToLower(name)]
	s.mu.Unlock()
	if p == nil || !p.isListed() {
		return nil, false
	}
	return p, true
}

func (s *Server) allPartitions() []*Partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.partitions))
}

// wakePartitions makes each partition look at the file and the settings again.
func (s *Server) wakePartitions() {
	for _, p := range s.allPartitions() {
		p.wake()
	}
}

// ensurePartition returns the partition with a name in lower case, and starts it if it is new.
func (s *Server) ensurePartition(name string) (*Partition, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.partitions[name]; p != nil {
		return p, nil
	}
	switch {
	case s.ctx.Err() != nil:
		return nil, errStopping
	case len(s.partitions) >= MaxPartitions && !s.file.Load().lists(name):
		return nil, status.Errorf(codes.ResourceExhausted, "this core has %d partitions, which is the limit", len(s.partitions))
	}
	p := newPartition(s, name)
	s.partitions[name] = p
	loop := newLoop(p)
	s.tasks.Go(func() error {
		loop.run(s.ctx)
		return nil
	})
	return p, nil
}

// resolver returns the group resolver of a kind. Partitions share it, and so its cache.
func (s *Server) resolver(kind string) (*access.Resolver, error) {
	s.resolversMu.Lock()
	defer s.resolversMu.Unlock()
	if r := s.resolvers[kind]; r != nil {
		return r, nil
	}
	r, err := access.NewResolver(kind, access.ResolverOptions{LDAPDirectory: s.options.LDAPDirectory, Now: s.options.Clock.Now})
	s.resolvers[kind] = r
	return r, err
}
