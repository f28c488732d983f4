package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"

	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

const (
	recentSpecs              = 1024
	podsPerPage              = 1000
	byPlaceholderApplication = "placeholder"
)

func newPodInformer(client kubernetes.Interface, compactor compactor) cache.SharedIndexInformer {
	pods := client.CoreV1().Pods(metav1.NamespaceAll)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return compactor.list(ctx, pods)
		},
		WatchFuncWithContext: pods.Watch,
	}
	return cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(source, client), &corev1.Pod{}, 0,
		cache.Indexers{byPlaceholderApplication: placeholderApplication})
}

// compactor trims pods, and lets those of one job share the parts of their spec, which are
// most of what is left.
type compactor struct {
	// specs holds each recent *corev1.PodSpec by its encoding.
	specs *lru.Cache
}

func (c compactor) compact(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	// A listed pod comes here twice, and trimming writes to its containers, which are shared by then.
	pod.Spec.Containers, pod.Spec.InitContainers = slices.Clone(pod.Spec.Containers), slices.Clone(pod.Spec.InitContainers)
	if _, err := translate.TrimPod(pod); err != nil {
		return nil, err
	}
	node := pod.Spec.NodeName
	pod.Spec.NodeName, pod.Spec.Hostname = "", ""
	encoded, err := pod.Spec.Marshal()
	if err != nil {
		return nil, err
	}
	if alike, found := c.specs.Get(string(encoded)); found {
		pod.Spec = *alike.(*corev1.PodSpec)
	} else {
		c.specs.Add(string(encoded), new(pod.Spec))
	}
	pod.Spec.NodeName = node
	return pod, nil
}

// list compacts the pods page by page. An informer does so only once it has them all,
// which for a moment takes several times the memory that it will keep.
func (c compactor) list(ctx context.Context, pods corev1client.PodInterface) (runtime.Object, error) {
	all := &metav1.List{}
	for options := (metav1.ListOptions{Limit: podsPerPage}); ; {
		page, err := pods.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, pod := range page.Items { // Each is a copy, so that no pod keeps its page alive.
			if _, err := c.compact(&pod); err != nil {
				return nil, err
			}
			all.Items = append(all.Items, runtime.RawExtension{Object: &pod})
		}
		if options.Continue = page.Continue; page.Continue == "" {
			all.ResourceVersion = page.ResourceVersion
			return all, nil
		}
	}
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
	objects, _ := c.Pods.Informer().GetIndexer().ByIndex(byPlaceholderApplication, application) // The informer has the index.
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
