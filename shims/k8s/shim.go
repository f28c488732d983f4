package k8s

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/internal/version"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/configuration"
	"github.com/allot-scheduler/allot/shims/k8s/leader"
	"github.com/allot-scheduler/allot/shims/k8s/lease"
	"github.com/allot-scheduler/allot/shims/k8s/memo"
	"github.com/allot-scheduler/allot/shims/k8s/metrics"
	"github.com/allot-scheduler/allot/shims/k8s/mirror"
	"github.com/allot-scheduler/allot/shims/k8s/pace"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

const keyRetryPeriod = 2 * time.Second

// Options say which cluster to schedule, and through which core.
type Options struct {
	Kubernetes *rest.Config
	// Namespace holds the ConfigMaps, the Secret and the Lease, which are named after Scheduler.
	Namespace, Scheduler string
	Partition            string
	// PartitionLabel overrides the setting service.partitionNodeLabelKey.
	PartitionLabel string

	Cores     []string
	Transport transport.DialOptions

	LeaderElect   bool
	LeaseDuration time.Duration
	// DryRun writes nothing, and so takes no part in the election.
	DryRun bool

	Logs *logging.Logs
}

// Shim is one replica.
type Shim struct {
	options  Options
	log      *zap.Logger
	clients  *cluster.Clients
	election lease.Election
	metrics  *metrics.Metrics
	pacer    *pace.Pacer

	// awaited says what the start is waiting for.
	awaited atomic.Pointer[string]
	// candidate is the leader of the current or the next term.
	candidate atomic.Pointer[leader.Leader]
	leads     atomic.Bool
}

// New checks the options. It does not connect to anything yet.
func New(options Options) (*Shim, error) {
	if len(options.Cores) == 0 {
		return nil, errors.New("no core address is given")
	}
	// The partition is part of the names of a Lease and a ConfigMap.
	if problems := validation.IsDNS1123Subdomain(options.Partition); len(problems) > 0 {
		return nil, fmt.Errorf("partition %q: %s", options.Partition, problems[0])
	}
	if problems := validation.IsQualifiedName(options.PartitionLabel); options.PartitionLabel != "" && len(problems) > 0 {
		return nil, fmt.Errorf("partition label %q: %s", options.PartitionLabel, problems[0])
	}
	s := &Shim{options: options, log: options.Logs.Named("shim"), metrics: metrics.New(), pacer: pace.New()}
	var err error
	if s.clients, err = cluster.NewClients(options.Kubernetes, s.log); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // The random part alone makes the identity unique.
	s.election = lease.Election{
		Leases: s.clients.Writer.CoordinationV1(), Namespace: options.Namespace, Name: options.Scheduler + "-shim-" + options.Partition,
		Identity: host + "_" + strings.ToLower(rand.Text()[:8]), Duration: options.LeaseDuration,
	}
	s.await("its start")
	return s, s.election.Validate()
}

// Run schedules until ctx ends. It waits out the absence of the API server and of the core.
func (s *Shim) Run(ctx context.Context) error {
	err := s.run(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *Shim) run(ctx context.Context) error {
	options, err := s.start(ctx)
	if err != nil {
		return err
	}
	go s.relayVolumeChanges(options.Mirroring.Cluster)
	for ctx.Err() == nil {
		if err := s.standBy(ctx, options); err != nil {
			return err
		}
	}
	return nil
}

// start fills the caches, and returns what every term shares.
func (s *Shim) start(ctx context.Context) (leader.Options, error) {
	o := s.options
	s.await("the signing key in Secret " + memo.SecretName(o.Scheduler))
	key, err := s.loadKey(ctx)
	if err != nil {
		return leader.Options{}, err
	}
	s.await("a usable configuration in the ConfigMaps")
	source := configuration.New(configuration.Options{
		Namespace: o.Namespace, Scheduler: o.Scheduler, Partition: o.Partition,
		Apply: s.apply, Fallback: s.metrics.ConfigurationFallback, Log: s.log.Named("config"),
	})
	if err := source.Start(ctx, s.clients.Watcher); err != nil {
		return leader.Options{}, err
	}
	initial := source.Settings()
	s.await("the cluster's nodes, pods and volumes")
	objects, err := cluster.New(s.clients)
	if err == nil {
		err = objects.Start(ctx)
	}
	if err != nil {
		return leader.Options{}, err
	}
	return leader.Options{
		Mirroring: mirror.Options{
			Cluster: objects, Settings: initial, Signer: memo.NewSigner(key), Log: s.log.Named("mirror"),
			Scope: cluster.Scope{
				Scheduler: o.Scheduler, Partition: o.Partition, PartitionLabel: cmp.Or(o.PartitionLabel, initial.PartitionLabel),
				Nodes: objects.Nodes.Lister(),
			},
		},
		Session: session.Options{
			Cores: o.Cores, Transport: o.Transport, ShimID: s.election.Identity, Partition: o.Partition, ClusterID: initial.ClusterID,
			BuildInformation: map[string]string{"buildVersion": version.String()}, Log: logging.Sampled(s.log.Named("session")),
		},
		Client: s.clients.Writer, Configuration: source, Pacer: s.pacer, Metrics: s.metrics, Log: s.log, DryRun: o.DryRun,
	}, nil
}

func (s *Shim) await(what string) {
	s.awaited.Store(&what)
}

func (s *Shim) loadKey(ctx context.Context) ([]byte, error) {
	secrets := s.clients.Watcher.CoreV1().Secrets(s.options.Namespace)
	for {
		key, err := memo.LoadKey(ctx, secrets, memo.SecretName(s.options.Scheduler), s.options.DryRun)
		if err == nil || ctx.Err() != nil {
			return key, err
		}
		s.log.Error("Cannot start; trying again", zap.Error(err))
		select {
		case <-time.After(keyRetryPeriod):
		case <-ctx.Done():
		}
	}
}

// apply puts into force the settings that change live.
func (s *Shim) apply(now *settings.Settings) {
	s.pacer.Limit(float64(now.QPS), now.Burst)
	if err := s.options.Logs.Apply(now.Core); err != nil {
		s.log.Warn("Cannot set the log levels", zap.Error(err))
	}
}

func (s *Shim) relayVolumeChanges(objects *cluster.Cluster) {
	for name, over := objects.VolumeChanges.Get(); !over; name, over = objects.VolumeChanges.Get() {
		// Until there is a candidate there is no mirror that could be out of date.
		if candidate := s.candidate.Load(); candidate != nil {
			candidate.Mirror().VolumesChanged(name)
		}
		objects.VolumeChanges.Done(name)
	}
}

// standBy mirrors the cluster, waits for one term, and serves it.
func (s *Shim) standBy(ctx context.Context, options leader.Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	candidate := leader.New(options)
	defer candidate.Mirror().Close()
	s.candidate.Store(candidate)
	if err := candidate.Mirror().Start(ctx); err != nil {
		return err
	}
	serve := func(ctx context.Context, term lease.Term) error {
		s.leads.Store(true)
		s.metrics.Leader.Set(1)
		s.log.Info("Leading", zap.Uint64("epoch", term.Epoch), zap.Bool("dryRun", options.DryRun))
		err := candidate.Serve(ctx, term)
		s.leads.Store(false)
		s.metrics.Leader.Set(0)
		s.log.Info("No longer leading", zap.Uint64("epoch", term.Epoch))
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	if !s.options.LeaderElect || s.options.DryRun {
		s.leads.Store(true)
		s.awaited.Store(nil)
		return serve(ctx, lease.Unopposed())
	}
	s.awaited.Store(nil)
	return s.election.Contest(ctx, serve)
}
