// Package volume makes a pod's volumes part of scheduling, in two steps.
//
// Before a pod is placed, [Manager.Add] turns its volumes into data that the core can
// judge: selectors for the nodes that can reach them, and claims for what they use up.
// The manager remembers which storage objects it read, and tells its [Listener] when
// one of them changes.
//
// After the pod is placed, [Manager.Reserve] chooses a volume for each claim that waits
// for its first consumer, in memory, so that no other pod gets it. [Reservation.Ready]
// then writes the choice and waits for Kubernetes to act on it. Only that pod waits.
//
// The rules are those of kube-scheduler's VolumeBinding, VolumeZone, VolumeRestrictions
// and NodeVolumeLimits filters. To avoid two meanings of one word, a PersistentVolumeClaim
// is a pvc here, and a claim is the scheduler interface's.
package volume

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// Listener learns what to describe to the core again. Its functions are called from
// informers and from the manager's own methods, so they must not block.
type Listener struct {
	// PodChanged says that Add may now give another result for the pod.
	PodChanged func(namespace, name string)
	// NodeChanged says that ClaimLimits may now give another result for the node.
	NodeChanged func(name string)
}

// Manager follows a cluster's storage. It is safe for concurrent use.
type Manager struct {
	client   kubernetes.Interface
	listener Listener
	caches

	mu       sync.Mutex
	pods     map[types.UID]*user
	watchers map[subject]map[*watcher]struct{}
	onNode   map[string]map[*user]struct{}
	bindings map[types.UID]*binding // By the UID of the pvc.
	taken    map[string]struct{}    // The volumes of those bindings.
}

// user is a pod that has volumes.
type user struct {
	watcher
	node     string   // Where it runs, or was last reserved.
	attached []string // The names of its claims on attach limits.
}

// New adds the informers that a manager needs to a factory, which must not have started.
func New(client kubernetes.Interface, factory informers.SharedInformerFactory, listener Listener) (*Manager, error) {
	m := &Manager{
		client:   client,
		listener: listener,
		pods:     map[types.UID]*user{},
		watchers: map[subject]map[*watcher]struct{}{},
		onNode:   map[string]map[*user]struct{}{},
		bindings: map[types.UID]*binding{},
		taken:    map[string]struct{}{},
	}
	if err := m.open(factory); err != nil {
		return nil, err
	}
	return m, m.follow(factory)
}

// Add puts the pod's volumes into its shape, and follows them until Forget. It returns why
// the pod cannot run on any node yet, or "". A pod that has its node gets only claims,
// and is never blocked.
func (m *Manager) Add(pod *corev1.Pod, shape *allotv1.Shape) (blocked string) {
	if !hasVolumes(pod) {
		return ""
	}
	m.mu.Lock()
	needs := m.needsOf(pod)
	var selectors []*allotv1.NodeSelector
	if pod.Spec.NodeName == "" && needs.blocked == nil {
		selectors = m.selectors(needs)
	}
	moved := m.track(pod, needs, pod.Spec.NodeName)
	m.mu.Unlock()
	m.nodesChanged(moved)

	constraints := shape.GetConstraints()
	constraints.VolumeSelectors = selectors
	constraints.Claims = translate.Canonical(append(constraints.Claims, needs.claims...))
	if pod.Spec.NodeName != "" || needs.blocked == nil {
		return ""
	}
	return needs.blocked.Error()
}

// Forget stops following a pod that has ended.
func (m *Manager) Forget(pod types.UID) {
	m.mu.Lock()
	var moved []string
	if u := m.pods[pod]; u != nil {
		delete(m.pods, pod)
		m.watch(&u.watcher, nil)
		moved = m.move(u, "", nil)
	}
	m.mu.Unlock()
	m.nodesChanged(moved)
}

// track records what a pod depends on and uses, and returns the nodes whose limits that
// may change. An empty node leaves the pod where it was.
func (m *Manager) track(pod *corev1.Pod, needs *needs, node string) (moved []string) {
	u := m.pods[pod.UID]
	if u == nil {
		namespace, name := pod.Namespace, pod.Name
		u = &user{watcher: watcher{notify: func() { m.listener.PodChanged(namespace, name) }}}
		m.pods[pod.UID] = u
	}
	m.watch(&u.watcher, needs.subjects)
	if node == "" {
		node = u.node
	}
	return m.move(u, node, needs.attached)
}

func (m *Manager) move(u *user, node string, attached []string) (moved []string) {
	if u.node == node && slices.Equal(u.attached, attached) {
		return nil
	}
	for _, each := range slices.Compact([]string{u.node, node}) {
		if len(m.attachmentsOn(each)) > 0 {
			moved = append(moved, each)
		}
	}
	leave(m.onNode, u.node, u)
	u.node, u.attached = node, attached
	if node != "" {
		join(m.onNode, node, u)
	}
	return moved
}

func (m *Manager) nodesChanged(names []string) {
	for _, name := range names {
		m.listener.NodeChanged(name)
	}
}

func join[K, V comparable](groups map[K]map[V]struct{}, key K, member V) {
	if groups[key] == nil {
		groups[key] = map[V]struct{}{}
	}
	groups[key][member] = struct{}{}
}

func leave[K, V comparable](groups map[K]map[V]struct{}, key K, member V) {
	delete(groups[key], member)
	if len(groups[key]) == 0 {
		delete(groups, key)
	}
}
