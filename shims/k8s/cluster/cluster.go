// Package cluster keeps trimmed copies of the Kubernetes objects that the shim reads.
// It runs for the life of the process, so a standby has them at hand when it takes over.
package cluster

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	policyinformers "k8s.io/client-go/informers/policy/v1"
	schedulinginformers "k8s.io/client-go/informers/scheduling/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
	"github.com/allot-scheduler/allot/shims/k8s/volume"
)

const byPlaceholderApplication = "placeholder"

// Cluster is the informers and what is built on them. The objects in it are shared and must not be changed.
type Cluster struct {
	// Pods includes finished pods: a watch that left them out would not say why one failed.
	Pods       coreinformers.PodInformer
	Nodes      coreinformers.NodeInformer
	Namespaces coreinformers.NamespaceInformer
	Classes    schedulinginformers.PriorityClassInformer
	Budgets    policyinformers.PodDisruptionBudgetInformer
	Quotas     corelisters.ResourceQuotaLister
	Volumes    *volume.Manager
	// VolumeChanges names the pods, and without a namespace the nodes, that a change of storage bears on.
	VolumeChanges workqueue.TypedInterface[cache.ObjectName]

	watcher kubernetes.Interface
	factory informers.SharedInformerFactory
}

// New returns a cluster that has yet to be started.
func New(clients *Clients) (*Cluster, error) {
	factory := informers.NewSharedInformerFactory(clients.Watcher, 0)
	c := &Cluster{
		Pods:          factory.Core().V1().Pods(),
		Nodes:         factory.Core().V1().Nodes(),
		Namespaces:    factory.Core().V1().Namespaces(),
		Classes:       factory.Scheduling().V1().PriorityClasses(),
		Budgets:       factory.Policy().V1().PodDisruptionBudgets(),
		Quotas:        factory.Core().V1().ResourceQuotas().Lister(),
		VolumeChanges: workqueue.NewTyped[cache.ObjectName](),
		watcher:       clients.Watcher,
		factory:       factory,
	}
	// The factory starts only the informers that have been asked for.
	c.Namespaces.Informer()
	c.Classes.Informer()
	c.Budgets.Informer()
	var err error
	c.Volumes, err = volume.New(clients.Writer, factory, volume.Listener{
		PodChanged:  func(namespace, name string) { c.VolumeChanges.Add(cache.NewObjectName(namespace, name)) },
		NodeChanged: func(name string) { c.VolumeChanges.Add(cache.NewObjectName("", name)) },
	})
	err = errors.Join(err,
		c.Pods.Informer().SetTransform(translate.TrimPod),
		c.Nodes.Informer().SetTransform(translate.TrimNode),
		c.Pods.Informer().AddIndexers(cache.Indexers{byPlaceholderApplication: placeholderApplication}))
	if err != nil {
		return nil, fmt.Errorf("setting up the informers: %w", err)
	}
	return c, nil
}

// Start watches until ctx ends. It returns once the caches are full.
func (c *Cluster) Start(ctx context.Context) error {
	context.AfterFunc(ctx, c.VolumeChanges.ShutDown)
	c.factory.StartWithContext(ctx)
	return c.factory.WaitForCacheSyncWithContext(ctx).AsError()
}

// Pod returns the latest state of a pod, or nil if it is gone.
func (c *Cluster) Pod(pod *corev1.Pod) *corev1.Pod {
	latest, err := c.Pods.Lister().Pods(pod.Namespace).Get(pod.Name)
	if err != nil || latest.UID != pod.UID {
		return nil
	}
	return latest
}

func placeholderApplication(object any) ([]string, error) {
	if pod, ok := object.(*corev1.Pod); ok && gang.IsPlaceholder(pod) {
		return []string{meta.StatedApplicationID(&pod.ObjectMeta)}, nil
	}
	return nil, nil
}

// Placeholders returns the placeholder pods of an application, under any scheduler.
func (c *Cluster) Placeholders(application string) []*corev1.Pod {
	objects, _ := c.Pods.Informer().GetIndexer().ByIndex(byPlaceholderApplication, application) // New added the index.
	pods := make([]*corev1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = object.(*corev1.Pod)
	}
	return pods
}

// ApplicationsWithPlaceholders returns the IDs for which Placeholders finds something.
func (c *Cluster) ApplicationsWithPlaceholders() []string {
	return c.Pods.Informer().GetIndexer().ListIndexFuncValues(byPlaceholderApplication)
}

// Finished reports whether a pod has ended, and so takes no room.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Bindable reports whether a pod lacks a node and can still be given one.
func Bindable(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !Finished(pod)
}

// ScheduledCondition returns a pod's PodScheduled condition, which is zero if it has none.
func ScheduledCondition(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition
		}
	}
	return corev1.PodCondition{}
}
