package mirror

import (
	"cmp"
	"container/list"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// pod is an unfinished pod that is bound, or that names this scheduler.
type pod struct {
	object  *corev1.Pod
	arrival uint64
	// app is nil for a foreign pod, and for one that the core is not to know of yet. Once set
	// it stays, so that editing a label takes no pod out of its queue.
	app    *application
	member *list.Element
	// first says that the pod began its application.
	first bool
	// asked says that the pod was seen without a node.
	asked bool
	// resent says that the pod has had its second chance after a rejection.
	resent bool
	// rejected says that the core would not take the pod because of its application.
	rejected bool
}

// Pod returns a pod that the core knows, and its application's ID, or else nil.
func (m *Mirror) Pod(key string) (*corev1.Pod, string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.pods[types.UID(key)]
	if p == nil || p.app == nil {
		return nil, ""
	}
	return p.object, p.app.id
}

// syncPods takes pods in the order of their creation, so that the same pod begins an
// application as when they came one by one. Creation times are whole seconds, so a driver
// is told from its executors by who owns whom.
func (m *Mirror) syncPods(objects []*corev1.Pod) {
	slices.SortFunc(objects, func(a, b *corev1.Pod) int {
		if order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); order != 0 {
			return order
		}
		if made := ownedBy(a, "Pod"); made != ownedBy(b, "Pod") {
			if made {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, object := range objects {
		m.syncPod(object)
	}
}

func ownedBy(pod *corev1.Pod, kind string) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == kind })
}

// isStatic reports whether a kubelet made the pod. Being owned by a node does not tell: some
// operators arrange that for pods that have yet to be scheduled.
func isStatic(pod *corev1.Pod) bool {
	_, mirrored := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirrored && ownedBy(pod, "Node")
}

// syncPod takes in a pod's latest state, which may be later than the one given.
func (m *Mirror) syncPod(seen *corev1.Pod) {
	latest := m.Cluster.Pod(seen)
	object := cmp.Or(latest, seen)
	p := m.pods[object.UID]
	if p != nil && p.object == object {
		return
	}
	if p != nil && p.app != nil {
		m.noteAdmission(p, object)
	}
	if latest == nil || !m.takesRoom(object) {
		m.removePod(object.UID)
		return
	}
	if p == nil {
		m.arrivals++
		p = &pod{arrival: m.arrivals}
		m.pods[object.UID] = p
	}
	p.object = object
	m.declarePod(p)
}

// takesRoom reports whether a pod uses a node or is to be given one by this scheduler.
func (m *Mirror) takesRoom(object *corev1.Pod) bool {
	if object.Spec.NodeName != "" {
		return !cluster.Finished(object)
	}
	return object.Spec.SchedulerName == m.Scope.Scheduler && cluster.Bindable(object) &&
		len(object.Spec.SchedulingGates) == 0 && !gang.IsPlaceholder(object)
}

func (m *Mirror) podDeleted(object *corev1.Pod) {
	m.removePod(object.UID)
}

func (m *Mirror) removePod(uid types.UID) {
	p := m.pods[uid]
	if p == nil {
		return
	}
	delete(m.pods, uid)
	m.client.RemovePod(string(uid))
	m.Cluster.Volumes.Forget(uid)
	m.leave(p)
}

// belongs reports whether a pod is to be in an application. It waits for its namespace,
// whose annotations choose its queue and set its quota, and whose watch may lag.
func (m *Mirror) belongs(object *corev1.Pod) bool {
	return m.Scope.HasPod(object) && !gang.IsPlaceholder(object) && !isStatic(object) &&
		(object.Spec.NodeName != "" || m.namespaces[object.Namespace] != nil)
}

func (m *Mirror) declarePod(p *pod) {
	object := p.object
	bound := object.Spec.NodeName != ""
	switch {
	case p.app != nil && (bound || m.belongs(object)):
		m.learnFrom(p)
	case m.belongs(object):
		m.join(p)
	case !bound: // It is another partition's, or its namespace has yet to be seen.
		m.client.RemovePod(string(object.UID))
		m.leave(p)
		return
	}
	p.asked = p.asked || !bound

	shape, blocked, err := m.shapeOf(p)
	if !m.check(err, "pod", object.Name) {
		return
	}
	description := &allotv1.Pod{
		Key: string(object.UID), Name: object.Name, Namespace: object.Namespace, Labels: translate.Labels(object.Labels),
		CreateTime: object.CreationTimestamp.UnixNano(), Node: object.Spec.NodeName,
	}
	if object.Spec.Priority != nil {
		description.Priority = *object.Spec.Priority
	}
	if object.DeletionTimestamp != nil { // That is when the grace period ends.
		description.LeaveTime = object.DeletionTimestamp.UnixNano()
	}
	var handle *session.Application
	// A running pod takes its room even if the core will not have its application.
	if p.app == nil || bound && p.rejected {
		description.Static = ownedBy(object, "Node")
	} else {
		handle = p.app.handle
		m.describeMember(p, description, blocked)
	}
	m.check(m.client.SetPod(description, handle, shape), "pod", object.Name)
}

// shapeOf also returns what is amiss with the pod's volumes. A pod that has asked keeps
// its whole shape once it is bound, which spares the core a change of shape for each bind.
func (m *Mirror) shapeOf(p *pod) (shape session.Shape, blocked string, err error) {
	describe := translate.RunningShape
	if p.asked {
		describe = translate.Shape
	}
	described := describe(p.object, m.Cluster.Namespaces.Lister())
	blocked = m.Cluster.Volumes.Add(p.object, described)
	shape, err = session.NewShape(described.GetResources(), described.GetConstraints())
	return shape, blocked, err
}

func (m *Mirror) describeMember(p *pod, description *allotv1.Pod, volumeProblem string) {
	object := p.object
	var class *metav1.ObjectMeta
	if optedOut := m.optedOut[object.Spec.PriorityClassName]; optedOut != nil {
		class = &optedOut.ObjectMeta
	}
	description.RequiredNode = translate.RequiredNode(object)
	description.Originator = p.first || p.app.gang.isLed(object)
	description.AvoidPreemption = !meta.AllowPreemption(&object.ObjectMeta, class)
	description.NeverPreempts = object.Spec.PreemptionPolicy != nil && *object.Spec.PreemptionPolicy == corev1.PreemptNever
	description.DisruptionBudgets = m.budgetsOf(object)
	if !m.Settings.DisableGangs {
		description.TaskGroup = meta.TaskGroupName(&object.ObjectMeta)
	}
	if description.Node == "" {
		description.BlockedReason = cmp.Or(translate.Unsupported(object), p.app.gang.blocks(object), volumeProblem)
	}
}
