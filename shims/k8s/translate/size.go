package translate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/allot-scheduler/allot/api/quantity"
)

// maxAmount is the most that a shape may ask of one resource. Kubernetes accepts
// more. Such a pod is cut to this, so that it waits for a node like any other that
// is too large.
const maxAmount = 1 << 50

// Size is what a pod takes from its node: its containers, sidecars and init
// containers or its pod-level requests, its overhead, and one of the node's pods.
// During a resize it is the larger of the old and the new size.
func Size(pod *corev1.Pod) map[string]int64 {
	size := amounts(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		// Reading the status triples the work, and it is empty until the pod starts.
		UseStatusResources: len(pod.Status.ContainerStatuses) > 0 || len(pod.Status.InitContainerStatuses) > 0 || pod.Status.Resources != nil,
		InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}), maxAmount)
	for name, amount := range size {
		if amount == 0 {
			delete(size, name)
		}
	}
	size[string(corev1.ResourcePods)] = 1
	return size
}

// Resources converts a list to the core's names and units, rounding up. It keeps
// zeros, which mean something in a limit.
func Resources(list corev1.ResourceList) map[string]int64 {
	return amounts(list, 1<<62)
}

func amounts(list corev1.ResourceList, most int64) map[string]int64 {
	result := make(map[string]int64, len(list)+1)
	for name, q := range list {
		var scale resource.Scale
		if name == corev1.ResourceCPU {
			scale = resource.Milli
		}
		amount := most // ScaledValue would overflow silently.
		if q.Cmp(*resource.NewScaledQuantity(most, scale)) < 0 {
			amount = q.ScaledValue(scale)
		}
		result[quantity.CanonicalName(string(name))] = amount
	}
	return result
}
