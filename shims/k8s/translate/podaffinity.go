package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/api/allotv1"
)

func affinityTerms(pod *corev1.Pod, namespaces corelisters.NamespaceLister,
	required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm,
) []*allotv1.PodAffinityTerm {
	var all []*allotv1.PodAffinityTerm
	for i := range required {
		all = append(all, affinityTerm(pod, namespaces, &required[i], 0))
	}
	all = Canonical(all)
	for i := range preferred {
		if weight := preferred[i].Weight; weight > 0 {
			all = append(all, affinityTerm(pod, namespaces, &preferred[i].PodAffinityTerm, weight))
		}
	}
	return all
}

func affinityTerm(pod *corev1.Pod, namespaces corelisters.NamespaceLister, term *corev1.PodAffinityTerm, weight int32) *allotv1.PodAffinityTerm {
	pods := &allotv1.PodSelector{}
	if labels, ok := podLabels(pod, term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys); ok {
		pods.Labels = labels
		switch {
		case term.NamespaceSelector == nil && len(term.Namespaces) == 0:
			pods.Namespaces = []string{pod.Namespace}
		case term.NamespaceSelector != nil && !selectsByLabel(term):
			pods.AllNamespaces = true
		default:
			pods.Namespaces = sortedSet(append(selected(namespaces, term.NamespaceSelector), term.Namespaces...))
		}
	}
	return &allotv1.PodAffinityTerm{Pods: pods, TopologyKey: term.TopologyKey, Weight: weight}
}

func selected(namespaces corelisters.NamespaceLister, by *metav1.LabelSelector) []string {
	selector, err := metav1.LabelSelectorAsSelector(by)
	if by == nil || err != nil {
		return nil
	}
	matches, _ := namespaces.List(selector) // Listing a cache cannot fail.
	names := make([]string, len(matches))
	for i, namespace := range matches {
		names[i] = namespace.Name
	}
	return names
}

func selectsByLabel(term *corev1.PodAffinityTerm) bool {
	selector := term.NamespaceSelector
	return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0
}

// SelectsNamespaces reports whether the pod's shape depends on the labels of namespaces.
func SelectsNamespaces(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	if affinity == nil {
		return false
	}
	anySelects := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) bool {
		return slices.ContainsFunc(required, func(t corev1.PodAffinityTerm) bool { return selectsByLabel(&t) }) ||
			slices.ContainsFunc(preferred, func(t corev1.WeightedPodAffinityTerm) bool { return selectsByLabel(&t.PodAffinityTerm) })
	}
	with, without := affinity.PodAffinity, affinity.PodAntiAffinity
	return with != nil && anySelects(with.RequiredDuringSchedulingIgnoredDuringExecution, with.PreferredDuringSchedulingIgnoredDuringExecution) ||
		without != nil && anySelects(without.RequiredDuringSchedulingIgnoredDuringExecution, without.PreferredDuringSchedulingIgnoredDuringExecution)
}

// podLabels is a selector's tests, with those that label keys take from the pod's
// own labels. The API server adds these to the selector when the pod is created,
// but not for a task group, nor for topology spread before Kubernetes 1.34.
func podLabels(pod *corev1.Pod, selector *metav1.LabelSelector, matchKeys, mismatchKeys []string) (_ []*allotv1.Requirement, ok bool) {
	all, ok := labelSelector(selector)
	if !ok {
		return nil, false
	}
	add := func(keys []string, operator corev1.NodeSelectorOperator) {
		for _, key := range keys {
			merged := slices.ContainsFunc(all, func(r *allotv1.Requirement) bool {
				return r.GetKey() == key && r.GetOperator() == operators[operator] && len(r.GetValues()) == 1
			})
			if value, has := pod.Labels[key]; has && !merged {
				all = append(all, requirement(key, operator, []string{value}))
			}
		}
	}
	add(matchKeys, corev1.NodeSelectorOpIn)
	add(mismatchKeys, corev1.NodeSelectorOpNotIn)
	return conjunction(all)
}

func topologySpread(pod *corev1.Pod) []*allotv1.TopologySpread {
	var all []*allotv1.TopologySpread
	for i := range pod.Spec.TopologySpreadConstraints {
		c := &pod.Spec.TopologySpreadConstraints[i]
		pods := &allotv1.PodSelector{}
		// Here, unlike anywhere else, kube-scheduler counts no pod for an empty selector.
		if labels, _ := podLabels(pod, c.LabelSelector, c.MatchLabelKeys, nil); len(labels) > 0 {
			pods.Namespaces, pods.Labels = []string{pod.Namespace}, labels
		}
		all = append(all, &allotv1.TopologySpread{
			Pods:                pods,
			TopologyKey:         c.TopologyKey,
			MaxSkew:             max(c.MaxSkew, 1),
			MinDomains:          max(ptr.Deref(c.MinDomains, 0), 0),
			Preferred:           c.WhenUnsatisfiable == corev1.ScheduleAnyway,
			IgnoreNodeSelectors: ptr.Deref(c.NodeAffinityPolicy, "") == corev1.NodeInclusionPolicyIgnore,
			HonorTaints:         ptr.Deref(c.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor,
		})
	}
	return all
}
