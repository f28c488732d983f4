package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
)

func requiredNodeAffinity(pod *corev1.Pod) *corev1.NodeSelector {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func nodeSelectors(pod *corev1.Pod) []*allotv1.NodeSelector {
	var selectors []*allotv1.NodeSelector
	if len(pod.Spec.NodeSelector) > 0 {
		labels, _ := conjunction(equalities(pod.Spec.NodeSelector))
		selectors = append(selectors, &allotv1.NodeSelector{Terms: []*allotv1.NodeSelectorTerm{{Labels: labels}}})
	}
	required := requiredNodeAffinity(pod)
	if required == nil {
		return selectors
	}
	terms := NodeSelectorTerms(required.NodeSelectorTerms)
	// The required node travels with the pod, so that a DaemonSet has one shape and
	// not one a node. Topology spread needs it here, to know which nodes count.
	if RequiredNode(pod) != "" && len(pod.Spec.TopologySpreadConstraints) == 0 {
		for _, term := range terms {
			term.Names = nil
		}
	}
	return append(selectors, &allotv1.NodeSelector{Terms: terms})
}

// RequiredNode is the node that a DaemonSet made the pod for, or empty for any other pod.
func RequiredNode(pod *corev1.Pod) string {
	required := requiredNodeAffinity(pod)
	if required == nil || !slices.ContainsFunc(pod.OwnerReferences, isDaemonSet) {
		return ""
	}
	var node string
	for _, term := range required.NodeSelectorTerms {
		if len(term.MatchFields) != 1 {
			return ""
		}
		field := term.MatchFields[0]
		if field.Operator != corev1.NodeSelectorOpIn || len(field.Values) != 1 || (node != "" && node != field.Values[0]) {
			return ""
		}
		node = field.Values[0]
	}
	return node
}

func isDaemonSet(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" }

func nodePreferences(pod *corev1.Pod) []*allotv1.NodePreference {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	// The order stays: it decides among preferences of equal weight.
	var all []*allotv1.NodePreference
	for _, preferred := range pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		if term := nodeSelectorTerm(preferred.Preference); term != nil && preferred.Weight > 0 {
			all = append(all, &allotv1.NodePreference{Weight: preferred.Weight, Term: term})
		}
	}
	return all
}
