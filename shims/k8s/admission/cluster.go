package admission

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	schedulinglisters "k8s.io/client-go/listers/scheduling/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/logging"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// cluster is what the webhook knows of the cluster: its settings, the namespaces and the
// PriorityClasses.
type cluster struct {
	client  kubernetes.Interface
	options Options
	logs    *logging.Logs

	factory    informers.SharedInformerFactory
	namespaces corelisters.NamespaceLister
	classes    schedulinglisters.PriorityClassLister
	configMaps corelisters.ConfigMapNamespaceLister

	settings atomic.Pointer[settings.Settings]
	// loaded is closed once the caches are full and there are settings.
	loaded chan struct{}
	// changed signals that the namespaces to manage may be other ones now.
	changed chan struct{}
}

func newCluster(client, watcher kubernetes.Interface, options Options, logs *logging.Logs) *cluster {
	// The namespace limits only the ConfigMaps: the other kinds have none.
	factory := informers.NewSharedInformerFactoryWithOptions(watcher, 0, informers.WithNamespace(options.Namespace))
	return &cluster{
		client: client, options: options, logs: logs, factory: factory,
		namespaces: factory.Core().V1().Namespaces().Lister(),
		classes:    factory.Scheduling().V1().PriorityClasses().Lister(),
		configMaps: factory.Core().V1().ConfigMaps().Lister().ConfigMaps(options.Namespace),
		loaded:     make(chan struct{}),
		changed:    make(chan struct{}, 1),
	}
}

func (c *cluster) run(ctx context.Context) error {
	edited := make(chan struct{}, 1)
	defaults, configs := settings.ConfigMapNames(c.options.SchedulerName)
	err := errors.Join(
		signalChanges(c.factory.Core().V1().Namespaces().Informer(), c.changed, func(string) bool { return true }),
		signalChanges(c.factory.Core().V1().ConfigMaps().Informer(), edited, func(name string) bool {
			return name == defaults || name == configs || name == settings.LastGoodName(c.options.SchedulerName)
		}),
	)
	if err != nil {
		return err
	}
	c.factory.Start(ctx.Done())
	defer c.factory.Shutdown()
	c.factory.WaitForCacheSync(ctx.Done())

	loaded := sync.OnceFunc(func() { close(c.loaded) })
	for ctx.Err() == nil {
		c.reload(c.configMap(defaults), c.configMap(configs))
		loaded()
		select {
		case <-edited:
		case <-ctx.Done():
		}
	}
	return nil
}

func (c *cluster) wait(ctx context.Context) bool {
	select {
	case <-c.loaded:
		return true
	case <-ctx.Done():
		return false
	}
}

func signalChanges(informer cache.SharedIndexInformer, to chan<- struct{}, matters func(name string) bool) error {
	changed := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil && matters(name.Name) {
			signal(to)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: changed,
	})
	return err
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// configMap returns nil for one that does not exist, which is a lister's only error.
func (c *cluster) configMap(name string) *corev1.ConfigMap {
	configMap, _ := c.configMaps.Get(name)
	return configMap
}

// reload takes in the ConfigMaps. Bad or vanished ones never replace good settings, and never
// stop the webhook from starting: pods would be refused until someone noticed.
func (c *cluster) reload(configMaps ...*corev1.ConfigMap) {
	log := c.logs.Named("admission")
	current := c.settings.Load()
	if current != nil && !current.HotRefresh {
		return
	}
	saved := c.saved()
	next, err := settings.Load(configMaps...)
	if err != nil {
		log.Error("The ConfigMaps are unusable; going on with the last good settings", zap.Error(err))
		next = cmp.Or(current, saved, settings.Salvage(configMaps...))
	} else if next.LostQueuesOf(saved) {
		next = saved
	}
	if err := c.logs.Apply(next.Core); err != nil {
		log.Warn("A log level is ignored", zap.Error(err))
	}
	c.settings.Store(next)
	signal(c.changed)
}

// saved returns the settings that the shim last saved, if there are any that can be read.
func (c *cluster) saved() *settings.Settings {
	configMap := c.configMap(settings.LastGoodName(c.options.SchedulerName))
	if configMap == nil {
		return nil
	}
	saved, _ := settings.Load(configMap) // The shim reports an unreadable one.
	return saved
}

// namespace asks the API server about a namespace that the cache lacks: a manifest often holds
// a namespace and its pods.
func (c *cluster) namespace(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	namespace, err := c.namespaces.Get(name)
	if err != nil {
		namespace, err = c.client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	}
	if err != nil {
		return nil, err
	}
	return &namespace.ObjectMeta, nil
}

// priorityClass returns nil if there is no such class.
func (c *cluster) priorityClass(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	if name == "" {
		return nil, nil
	}
	class, err := c.classes.Get(name)
	if err != nil {
		class, err = c.client.SchedulingV1().PriorityClasses().Get(ctx, name, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &class.ObjectMeta, nil
}

// selects applies a filter to a namespace, whose annotation has the last word.
func selects(filter settings.Filter, namespace *metav1.ObjectMeta, annotation string) bool {
	if on, set := meta.NamespaceSwitch(namespace, annotation); set {
		return on
	}
	return filter.Selects(namespace.Name)
}

// scope describes the namespaces whose pods are handed to the scheduler.
func (c *cluster) scope() scope {
	s := scope{filter: c.settings.Load().Admission.Process}
	namespaces, _ := c.namespaces.List(labels.Everything()) // A cache cannot fail to list.
	for _, namespace := range namespaces {
		switch managed := selects(s.filter, &namespace.ObjectMeta, meta.KeyNamespaceEnable); {
		case managed == s.filter.Selects(namespace.Name):
		case managed:
			s.added = append(s.added, namespace.Name)
		default:
			s.removed = append(s.removed, namespace.Name)
		}
	}
	slices.Sort(s.added)
	slices.Sort(s.removed)
	return s
}
