// Package leader carries out the core's decisions, for one term of leadership.
//
// The session's handlers only note what is wanted, and never wait for the API server.
// Each kind of decision has workers of its own:
//
//	binder        placements and gang starts
//	conditions    why a pod waits, and the failure of a timed-out gang's pods
//	evictions     the victims of preemption
//	placeholders  pods that show a gang's missing members to an autoscaler
//	holds         marks that keep an autoscaler from removing a node
//
// All but the binder are level-triggered: they compare what is wanted with the cache, and
// look again when either changes. So a lost write or a restart needs no path of its own.
package leader

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/configuration"
	"github.com/allot-scheduler/allot/shims/k8s/events"
	"github.com/allot-scheduler/allot/shims/k8s/lease"
	"github.com/allot-scheduler/allot/shims/k8s/metrics"
	"github.com/allot-scheduler/allot/shims/k8s/mirror"
	"github.com/allot-scheduler/allot/shims/k8s/pace"
	"github.com/allot-scheduler/allot/shims/k8s/write"
)

// Options are what outlives a term.
type Options struct {
	Mirroring     mirror.Options
	Session       session.Options
	Client        kubernetes.Interface
	Configuration *configuration.Source
	Pacer         *pace.Pacer
	Metrics       *metrics.Metrics
	Log           *zap.Logger
	// DryRun logs the decisions and writes nothing.
	DryRun bool
}

// Leader stands by with a mirror of the cluster, and then serves one term. The next term
// gets a new one, since what this one believed of its binds and memos may not hold by then.
type Leader struct {
	Options
	cluster *cluster.Cluster
	session *session.Client
	mirror  *mirror.Mirror
	// flood is for messages that the cluster can cause at any rate.
	flood *zap.Logger
	ready atomic.Bool

	// The rest is set when the term begins, and not in a dry run.
	writer       *write.Writer
	events       *events.Lane
	binder       *binder
	conditions   *conditions
	evictions    *evictions
	placeholders *placeholders
	holds        *holds
}

// New returns a leader whose mirror has yet to be started.
func New(options Options) *Leader {
	l := &Leader{Options: options, cluster: options.Mirroring.Cluster, flood: logging.Sampled(options.Log)}
	handler := l.handler()
	if options.DryRun {
		handler = l.dryRunHandler()
	}
	handler.ConfigurationResult = options.Configuration.Judge
	handler.Memo = func(memo *allotv1.Memo) { l.mirror.Remember(memo) }
	handler.ApplicationEnded = func(id string) { l.mirror.EndApplication(id) }
	l.session = session.New(options.Session, handler)
	l.mirror = mirror.New(options.Mirroring, l.session)
	return l
}

// Mirror returns the leader's mirror, for the caller to start and close.
func (l *Leader) Mirror() *mirror.Mirror { return l.mirror }

// Ready reports whether a core has taken in the snapshot.
func (l *Leader) Ready() bool { return l.ready.Load() }

// Serve leads until ctx ends. It returns once no write of the term is in flight.
func (l *Leader) Serve(ctx context.Context, term lease.Term) error {
	if err := l.cluster.CatchUp(ctx); err != nil {
		return err
	}
	if l.DryRun {
		return l.converse(ctx, term, func(events.Event) {})
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	l.writer = &write.Writer{Client: l.Client, Pacer: l.Pacer, Metrics: l.Metrics, Leads: term.Held}
	l.events = events.NewLane(events.Options{
		Create: l.writer.CreateEvent, Controller: l.mirror.Scope.Scheduler, Instance: l.Session.ShimID,
		Dropped: l.Metrics.EventsDropped, Log: l.flood,
	})
	l.binder, l.conditions, l.evictions = newBinder(l), newConditions(l), newEvictions(l)
	l.placeholders, l.holds = newPlaceholders(l), newHolds(l)
	for _, run := range []func(context.Context){
		l.events.Run, l.binder.run, l.conditions.run, l.evictions.queue.run, l.placeholders.queue.run, l.holds.queue.run,
	} {
		workers.Go(func() { run(ctx) })
	}
	workers.Go(func() { l.Configuration.Save(ctx, l.writer.SaveConfigMap) })
	if err := l.follow(ctx); err != nil {
		return err
	}
	return l.converse(ctx, term, l.events.Post)
}

// converse keeps a session open.
func (l *Leader) converse(ctx context.Context, term lease.Term, post func(events.Event)) error {
	l.mirror.Lead(post)
	defer l.Configuration.Lead(l.session.Configure, post)()
	return l.session.Run(ctx, term.Epoch)
}

// follow tells the workers of changes in the cluster. What exists already is looked at
// when the core speaks of it, or when the session has settled.
func (l *Leader) follow(ctx context.Context) error {
	return cmp.Or(
		cluster.Follow(ctx, l.cluster.Pods.Informer(), cluster.Handler[*corev1.Pod]{
			Existing: func([]*corev1.Pod) {},
			Changed:  func(pod *corev1.Pod) { l.podChanged(pod, false) },
			Deleted:  func(pod *corev1.Pod) { l.podChanged(pod, true) },
		}),
		cluster.Follow(ctx, l.cluster.Nodes.Informer(), cluster.Handler[*corev1.Node]{
			Existing: func([]*corev1.Node) {},
			Changed:  l.holds.nodeChanged,
			Deleted:  l.holds.nodeDeleted,
		}),
	)
}

func (l *Leader) podChanged(pod *corev1.Pod, deleted bool) {
	l.placeholders.podChanged(pod)
	l.conditions.podChanged(pod)
	if deleted || pod.DeletionTimestamp != nil {
		l.binder.abandon(pod)
	}
}
