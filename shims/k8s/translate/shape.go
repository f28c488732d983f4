package translate

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Shape describes a pod that has yet to be placed. The caller chooses its ID.
func Shape(pod *corev1.Pod, namespaces corelisters.NamespaceLister) *allotv1.Shape {
	constraints := &allotv1.Constraints{
		NodeSelectors:   nodeSelectors(pod),
		NodePreferences: nodePreferences(pod),
		Tolerations:     tolerations(pod.Spec.Tolerations),
		Spread:          topologySpread(pod),
		Claims:          hostPorts(pod),
	}
	if affinity := pod.Spec.Affinity; affinity != nil {
		if a := affinity.PodAffinity; a != nil {
			constraints.Affinity = affinityTerms(pod, namespaces,
				a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
		}
		if a := affinity.PodAntiAffinity; a != nil {
			constraints.AntiAffinity = affinityTerms(pod, namespaces,
				a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
		}
	}
	return &allotv1.Shape{Resources: Size(pod), Constraints: constraints}
}

// RunningShape describes a pod that has its node, by what affects other pods alone:
// its size, its host ports and the pods that it keeps away.
func RunningShape(pod *corev1.Pod, namespaces corelisters.NamespaceLister) *allotv1.Shape {
	constraints := &allotv1.Constraints{Claims: hostPorts(pod)}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		constraints.AntiAffinity = affinityTerms(pod, namespaces,
			affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, nil)
	}
	return &allotv1.Shape{Resources: Size(pod), Constraints: constraints}
}

func encode(message proto.Message) string {
	// The only possible error is a string that is not UTF-8, and the API server stores none.
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	return string(data)
}

// Canonical sorts messages whose order means nothing, and drops repeats. It reuses the slice.
func Canonical[M proto.Message](messages []M) []M {
	if len(messages) < 2 {
		return messages
	}
	type keyed struct {
		key     string
		message M
	}
	all := make([]keyed, len(messages))
	for i, message := range messages {
		all[i] = keyed{encode(message), message}
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	messages = messages[:0]
	for i, each := range all {
		if i == 0 || each.key != all[i-1].key {
			messages = append(messages, each.message)
		}
	}
	return messages
}

// Labels lists labels as "key=value", in a stable order.
func Labels(labels map[string]string) []string {
	if len(labels) == 0 {
		return nil
	}
	pairs := make([]string, 0, len(labels))
	for key, value := range labels {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// Unsupported says why Allot cannot run the pod as it asks, or is empty if it can.
func Unsupported(pod *corev1.Pod) string {
	if len(pod.Spec.ResourceClaims) > 0 {
		return "the pod has device claims (spec.resourceClaims), which Allot does not allocate; " +
			"use the default scheduler, or ask for the device as an extended resource"
	}
	return ""
}
