// Package cluster keeps trimmed copies of the Kubernetes objects that the shim reads.
// It runs for the life of the process, so a standby has them at hand when it takes over.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	policyinformers "k8s.io/client-go/informers/policy/v1"
	schedulinginformers "k8s.io/client-go/informers/scheduling/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"

	"github.com/allot-scheduler/allot/shims/k8s/translate"
	"github.com/allot-scheduler/allot/shims/k8s/volume"
)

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
	compactor := compactor{specs: lru.New(recentSpecs)}
	factory.InformerFor(&corev1.Pod{}, func(client kubernetes.Interface, _ time.Duration) cache.SharedIndexInformer {
		return newPodInformer(client, compactor)
	})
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
		c.Pods.Informer().SetTransform(compactor.compact),
		c.Nodes.Informer().SetTransform(translate.TrimNode))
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
