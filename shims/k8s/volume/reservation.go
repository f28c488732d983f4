package volume

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	storagehelper "k8s.io/component-helpers/storage/volume"
)

// Reservation holds the volumes chosen for one pod on one node.
type Reservation struct {
	manager  *Manager
	node     *corev1.Node
	bindings []*binding
}

// binding is the choice made for one pvc. Pods that share the pvc share the choice of the
// first, and learn only once it is bound whether their own nodes can reach the volume.
type binding struct {
	pvc     *corev1.PersistentVolumeClaim
	volume  *corev1.PersistentVolume // Nil for a new volume.
	node    string
	holders int // Under the manager's lock.

	mu      sync.Mutex
	written string // The resource version of our write, once it is made.
}

// Reserve checks that a node can reach the pod's volumes, and chooses those that it still
// lacks. It does no I/O. The reservation is nil if the pod can be bound at once. Any
// other must end with Ready or Release.
func (m *Manager) Reserve(pod *corev1.Pod, node *corev1.Node) (*Reservation, error) {
	if !hasVolumes(pod) {
		return nil, nil
	}
	var moved []string
	m.mu.Lock()
	needs := m.needsOf(pod)
	r, err := m.reserve(needs, node)
	if err == nil && m.pods[pod.UID] != nil {
		moved = m.track(pod, needs, node.Name)
	}
	m.mu.Unlock()
	m.nodesChanged(moved)
	if err != nil {
		m.listener.PodChanged(pod.Namespace, pod.Name) // The core went by old news.
	}
	return r, err
}

func (m *Manager) reserve(needs *needs, node *corev1.Node) (*Reservation, error) {
	if needs.blocked != nil {
		return nil, needs.blocked
	}
	for _, volume := range needs.bound {
		if err := checkReach(volume, node); err != nil {
			return nil, err
		}
	}
	if len(needs.unbound) == 0 {
		return nil, nil
	}
	open := slices.DeleteFunc(slices.Clone(needs.unbound), func(u *unbound) bool { return m.bindings[u.pvc.UID] != nil })
	volumes, lacking := chooseAll(open, node, m.taken)
	if lacking != nil {
		return nil, fmt.Errorf("node %s has no volume for PersistentVolumeClaim %q", node.Name, lacking.pvc.Name)
	}
	for i, u := range open {
		m.bindings[u.pvc.UID] = &binding{pvc: u.pvc, volume: volumes[i], node: node.Name}
		if volumes[i] != nil {
			m.taken[volumes[i].Name] = struct{}{}
		}
	}
	r := &Reservation{manager: m, node: node}
	for _, u := range needs.unbound {
		b := m.bindings[u.pvc.UID]
		b.holders++
		r.bindings = append(r.bindings, b)
	}
	return r, nil
}

func checkReach(volume *corev1.PersistentVolume, node *corev1.Node) error {
	if !allInclude(reachesOf(volume), node) {
		return fmt.Errorf("node %s cannot reach PersistentVolume %q", node.Name, volume.Name)
	}
	return nil
}

// Release gives up the choices that have not been written. It may be called more than once, and on nil.
func (r *Reservation) Release() {
	if r == nil {
		return
	}
	m := r.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range r.bindings {
		if b.holders--; b.holders == 0 {
			delete(m.bindings, b.pvc.UID)
			if b.volume != nil {
				delete(m.taken, b.volume.Name)
			}
		}
	}
	r.bindings = nil
}

// Ready writes the choices, waits until every pvc is bound to a volume that the node can
// reach, and releases the reservation. What it has written stays if it fails, and the
// pod's next placement goes by that.
func (r *Reservation) Ready(ctx context.Context) error {
	defer r.Release()
	m := r.manager
	changed := make(chan struct{}, 1)
	w := &watcher{notify: func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}}
	var subjects []subject
	m.mu.Lock()
	pending := slices.Clone(r.bindings)
	for _, b := range pending {
		subjects = append(subjects, subject{aPVC, keyOf(b.pvc)})
	}
	m.watch(w, subjects)
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.watch(w, nil)
	}()

	for _, b := range pending {
		if err := m.write(ctx, b); err != nil {
			return fmt.Errorf("cannot bind PersistentVolumeClaim %q: %w", b.pvc.Name, err)
		}
	}
	for {
		waiting, err := r.firstUnbound(pending)
		if waiting == nil || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("PersistentVolumeClaim %q is still not bound: %w", waiting.pvc.Name, ctx.Err())
		}
	}
}

// write points the volume at the pvc, or asks the provisioner for one. The update carries
// the version that the choice was based on, so it fails if another scheduler came first.
func (m *Manager) write(ctx context.Context, b *binding) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.written != "" {
		return nil
	}
	if b.volume == nil {
		pvc := b.pvc.DeepCopy()
		metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, storagehelper.AnnSelectedNode, b.node)
		pvc, err := m.client.CoreV1().PersistentVolumeClaims(pvc.Namespace).Update(ctx, pvc, metav1.UpdateOptions{})
		if err == nil {
			b.written = pvc.ResourceVersion
		}
		return err
	}
	volume, _, err := storagehelper.GetBindVolumeToClaim(b.volume, b.pvc)
	if err != nil {
		return err
	}
	if volume, err = m.client.CoreV1().PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{}); err == nil {
		b.written = volume.ResourceVersion
	}
	return err
}

func (r *Reservation) firstUnbound(bindings []*binding) (first *binding, _ error) {
	for _, b := range bindings {
		done, err := r.manager.progress(b, r.node)
		if err != nil {
			return nil, err
		}
		if !done && first == nil {
			first = b
		}
	}
	return first, nil
}

func (m *Manager) progress(b *binding, node *corev1.Node) (done bool, _ error) {
	pvc, err := m.pvcs.PersistentVolumeClaims(b.pvc.Namespace).Get(b.pvc.Name)
	switch {
	case err != nil || pvc.UID != b.pvc.UID || pvc.DeletionTimestamp != nil:
		return false, fmt.Errorf("PersistentVolumeClaim %q was deleted", b.pvc.Name)
	case isBound(pvc):
		volume, _ := m.volumes.Get(pvc.Spec.VolumeName)
		if volume == nil {
			return false, nil // Its informer is behind.
		}
		return true, checkReach(volume, node)
	case b.volume == nil:
		if b.seenIn(pvc) && pvc.Annotations[storagehelper.AnnSelectedNode] != b.node {
			return false, fmt.Errorf("the provisioner could not make a volume for PersistentVolumeClaim %q on node %s", pvc.Name, b.node)
		}
	default:
		if volume, err := m.volumes.Get(b.volume.Name); err != nil || b.seenIn(volume) && !storagehelper.IsVolumeBoundToClaim(volume, pvc) {
			return false, fmt.Errorf("PersistentVolume %q is no longer there for PersistentVolumeClaim %q", b.volume.Name, pvc.Name)
		}
	}
	return false, nil
}

// seenIn reports whether a cached object is at least as new as our write to it.
func (b *binding) seenIn(cached metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), b.written)
	return err == nil && order >= 0
}
