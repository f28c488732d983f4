// Package mirror declares the cluster to the core: its nodes, pods, applications and
// disruption budgets, each again whenever something that it depends on changes.
//
// It only reads. A standby keeps a mirror too, so that taking over costs no more than
// sending a snapshot. What the core decides is for package leader.
package mirror

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/events"
	"github.com/allot-scheduler/allot/shims/k8s/memo"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// Options say what to mirror.
type Options struct {
	Cluster *cluster.Cluster
	Scope   cluster.Scope
	// Settings are those of the start. The ones that a mirror reads do not change live.
	Settings *settings.Settings
	Signer   *memo.Signer
	Log      *zap.Logger
}

// Mirror keeps a session client's declarations true. It is safe for concurrent use.
type Mirror struct {
	Options
	client *session.Client

	mu           sync.Mutex
	pods         map[types.UID]*pod
	applications map[string]*application
	namespaces   map[string]*namespace
	// budgets holds the selectors of disruption budgets, by namespace and name.
	budgets  map[string]map[string]labels.Selector
	backoffs map[string]*backoff
	// partitions holds each node's value of the partition label, if there is such a label.
	partitions map[string]string
	// optedOut holds the PriorityClasses whose pods ask not to be preempted.
	optedOut map[string]*schedulingv1.PriorityClass
	arrivals uint64
	// post is nil unless this replica leads.
	post   func(events.Event)
	closed bool
}

// New returns a mirror that has yet to be started.
func New(options Options, client *session.Client) *Mirror {
	return &Mirror{
		Options:      options,
		client:       client,
		pods:         map[types.UID]*pod{},
		applications: map[string]*application{},
		namespaces:   map[string]*namespace{},
		budgets:      map[string]map[string]labels.Selector{},
		backoffs:     map[string]*backoff{},
		partitions:   map[string]string{},
		optedOut:     map[string]*schedulingv1.PriorityClass{},
	}
}

// Start declares what exists, and then follows the cluster until ctx ends. Pods come
// last, since their declarations depend on all the rest.
func (m *Mirror) Start(ctx context.Context) error {
	c := m.Cluster
	return cmp.Or(
		cluster.Follow(ctx, c.Namespaces.Informer(), cluster.Handler[*corev1.Namespace]{
			Changed: locked(m, m.setNamespace), Deleted: locked(m, m.removeNamespace),
		}),
		cluster.Follow(ctx, c.Classes.Informer(), cluster.Handler[*schedulingv1.PriorityClass]{
			Changed: locked(m, m.setClass), Deleted: locked(m, m.removeClass),
		}),
		cluster.Follow(ctx, c.Budgets.Informer(), cluster.Handler[*policyv1.PodDisruptionBudget]{
			Changed: locked(m, m.setBudget), Deleted: locked(m, m.removeBudget),
		}),
		cluster.Follow(ctx, c.Nodes.Informer(), cluster.Handler[*corev1.Node]{
			Existing: locked(m, m.addNodes), Changed: locked(m, m.nodeChanged), Deleted: locked(m, m.removeNode),
		}),
		cluster.Follow(ctx, c.Pods.Informer(), cluster.Handler[*corev1.Pod]{
			Existing: locked(m, m.syncPods), Changed: locked(m, m.syncPod), Deleted: locked(m, m.podDeleted),
		}),
	)
}

func locked[T any](m *Mirror, handle func(T)) func(T) {
	return func(object T) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.closed {
			handle(object)
		}
	}
}

// Lead brings the mirror level with the pod cache, and has it post events from now on,
// beginning with those about the pods that wait.
func (m *Mirror) Lead(post func(events.Event)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	cached, _ := m.Cluster.Pods.Lister().List(labels.Everything()) // A lister cannot fail.
	m.syncPods(slices.DeleteFunc(cached, func(object *corev1.Pod) bool {
		known := m.pods[object.UID]
		return known != nil && known.object == object
	}))
	m.post = post
	for _, app := range m.applications {
		if app.gang != nil && app.memo == nil {
			app.gang.waitingSince = firstNeededNodes(app)
			m.declareApplication(app)
		}
		m.warnAboutNamespace(m.namespaces[app.identity.namespace])
	}
	for _, p := range m.pods {
		m.warnAbout(p)
	}
}

// Close ends the mirror's use. It ignores the cluster from then on.
func (m *Mirror) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for uid := range m.pods {
		m.Cluster.Volumes.Forget(uid)
	}
}

// VolumesChanged declares a pod again, or a node if the name has no namespace.
func (m *Mirror) VolumesChanged(name cache.ObjectName) {
	if name.Namespace == "" {
		locked(m, m.refreshNode)(name.Name)
	} else if object, err := m.Cluster.Pods.Lister().Pods(name.Namespace).Get(name.Name); err == nil {
		locked(m, func(uid types.UID) {
			if p := m.pods[uid]; p != nil {
				m.declarePod(p)
			}
		})(object.UID)
	}
}

// redeclare declares again the pods that a change bears on, in the order of their arrival.
func (m *Mirror) redeclare(affected func(*corev1.Pod) bool) {
	var pods []*pod
	for _, p := range m.pods {
		if affected(p.object) {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, func(a, b *pod) int { return cmp.Compare(a.arrival, b.arrival) })
	for _, p := range pods {
		m.declarePod(p)
	}
}

// check logs a declaration that could not be encoded.
func (m *Mirror) check(err error, kind, name string) bool {
	if err != nil {
		m.Log.Error("Cannot declare an object to the core", zap.String(kind, name), zap.Error(err))
	}
	return err == nil
}
