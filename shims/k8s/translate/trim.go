package translate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TrimPod is an informer's transform. It drops what the shim never reads, which is
// most of a pod: managed fields, commands, environments, mounts and most of the status.
func TrimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	trimMeta(&pod.ObjectMeta)
	spec := &pod.Spec
	trimContainers(spec.Containers)
	trimContainers(spec.InitContainers)
	spec.Volumes = keep(spec.Volumes, affectsPlacement)
	spec.EphemeralContainers, spec.SecurityContext, spec.DNSConfig, spec.HostAliases, spec.ReadinessGates = nil, nil, nil, nil, nil

	status := &pod.Status
	pod.Status = corev1.PodStatus{
		Phase:                 status.Phase,
		Reason:                status.Reason,
		Message:               status.Message,
		Conditions:            keep(status.Conditions, concernsScheduler),
		Resources:             status.Resources,
		AllocatedResources:    status.AllocatedResources,
		ContainerStatuses:     trimStatuses(status.ContainerStatuses),
		InitContainerStatuses: trimStatuses(status.InitContainerStatuses),
	}
	return pod, nil
}

// TrimNode is an informer's transform. It drops a node's images, conditions and the like.
func TrimNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	trimMeta(&node.ObjectMeta)
	node.Status = corev1.NodeStatus{Allocatable: node.Status.Allocatable}
	return node, nil
}

// annotationsRead are parts of the keys of the annotations that the shim reads.
var annotationsRead = []string{"yunikorn.apache.org/", "allot.dev/", "cluster-autoscaler.kubernetes.io/", "karpenter.sh/do-not-disrupt", corev1.MirrorPodAnnotationKey}

func trimMeta(meta *metav1.ObjectMeta) {
	meta.ManagedFields = nil
	var kept map[string]string
	for key, value := range meta.Annotations {
		if slices.ContainsFunc(annotationsRead, func(part string) bool { return strings.Contains(key, part) }) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	meta.Annotations = kept
}

func trimContainers(containers []corev1.Container) {
	for i := range containers {
		c := &containers[i]
		*c = corev1.Container{
			Name:          c.Name,
			Resources:     corev1.ResourceRequirements{Requests: c.Resources.Requests},
			RestartPolicy: c.RestartPolicy,
			Ports:         keep(c.Ports, func(port *corev1.ContainerPort) bool { return port.HostPort > 0 }),
		}
	}
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i := range statuses {
		s := &statuses[i]
		*s = corev1.ContainerStatus{Name: s.Name, AllocatedResources: s.AllocatedResources, Resources: s.Resources}
		if s.Resources != nil {
			s.Resources.Limits = nil
		}
	}
	return statuses
}

// affectsPlacement is false for the kinds of volume that every node can provide without limit.
func affectsPlacement(v *corev1.Volume) bool {
	return v.Projected == nil && v.ConfigMap == nil && v.Secret == nil && v.DownwardAPI == nil &&
		v.EmptyDir == nil && v.HostPath == nil && v.Image == nil && v.CSI == nil && v.NFS == nil
}

func concernsScheduler(c *corev1.PodCondition) bool {
	return c.Type == corev1.PodScheduled || c.Type == corev1.PodResizePending
}

// keep copies the wanted items, so that the rest of the array can be freed.
func keep[T any](items []T, wanted func(*T) bool) []T {
	var kept []T
	for i := range items {
		if wanted(&items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}
