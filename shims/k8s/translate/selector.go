package translate

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Label selectors spell their four operators as node selectors do.
var operators = map[corev1.NodeSelectorOperator]allotv1.Operator{
	corev1.NodeSelectorOpIn:           allotv1.Operator_OPERATOR_IN,
	corev1.NodeSelectorOpNotIn:        allotv1.Operator_OPERATOR_NOT_IN,
	corev1.NodeSelectorOpExists:       allotv1.Operator_OPERATOR_EXISTS,
	corev1.NodeSelectorOpDoesNotExist: allotv1.Operator_OPERATOR_DOES_NOT_EXIST,
	corev1.NodeSelectorOpGt:           allotv1.Operator_OPERATOR_GREATER_THAN,
	corev1.NodeSelectorOpLt:           allotv1.Operator_OPERATOR_LESS_THAN,
}

// requirement is nil for a test that cannot be evaluated. The API server lets some
// through, such as Gt with a word, and never sees those of a task group.
func requirement(key string, operator corev1.NodeSelectorOperator, values []string) *allotv1.Requirement {
	var valid bool
	switch operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		valid = len(values) > 0
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		valid = len(values) == 0
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(values) == 1 {
			_, err := strconv.ParseInt(values[0], 10, 64)
			valid = err == nil
		}
	}
	if !valid {
		return nil
	}
	return &allotv1.Requirement{Key: key, Operator: operators[operator], Values: sortedSet(values)}
}

func sortedSet(values []string) []string {
	if len(values) < 2 {
		return values
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func equalities(labels map[string]string) []*allotv1.Requirement {
	var all []*allotv1.Requirement
	for key, value := range labels {
		all = append(all, requirement(key, corev1.NodeSelectorOpIn, []string{value}))
	}
	return all
}

// conjunction puts requirements in order. It is not ok if one cannot be evaluated:
// Kubernetes then matches nothing.
func conjunction(all []*allotv1.Requirement) (_ []*allotv1.Requirement, ok bool) {
	if slices.Contains(all, nil) {
		return nil, false
	}
	compare := func(a, b *allotv1.Requirement) int {
		return cmp.Or(cmp.Compare(a.GetKey(), b.GetKey()), cmp.Compare(a.GetOperator(), b.GetOperator()),
			slices.Compare(a.GetValues(), b.GetValues()))
	}
	slices.SortFunc(all, compare)
	return slices.CompactFunc(all, func(a, b *allotv1.Requirement) bool { return compare(a, b) == 0 }), true
}

// labelSelector lists the tests of a label selector. It is not ok if the selector
// matches nothing, as a nil one does.
func labelSelector(selector *metav1.LabelSelector) (_ []*allotv1.Requirement, ok bool) {
	if selector == nil {
		return nil, false
	}
	all := equalities(selector.MatchLabels)
	for _, e := range selector.MatchExpressions {
		all = append(all, requirement(e.Key, corev1.NodeSelectorOperator(e.Operator), e.Values))
	}
	return conjunction(all)
}

// NodeSelectorTerms converts alternatives, and leaves out those that match no node.
func NodeSelectorTerms(terms []corev1.NodeSelectorTerm) []*allotv1.NodeSelectorTerm {
	var all []*allotv1.NodeSelectorTerm
	for _, term := range terms {
		if converted := nodeSelectorTerm(term); converted != nil {
			all = append(all, converted)
		}
	}
	return Canonical(all)
}

// nodeSelectorTerm is nil for a term that matches no node. In Kubernetes an empty one does not.
func nodeSelectorTerm(term corev1.NodeSelectorTerm) *allotv1.NodeSelectorTerm {
	labels, labelsOK := nodeRequirements(term.MatchExpressions)
	names, namesOK := nodeRequirements(term.MatchFields) // The name is the only field there is.
	if !labelsOK || !namesOK || len(labels)+len(names) == 0 {
		return nil
	}
	return &allotv1.NodeSelectorTerm{Labels: labels, Names: names}
}

func nodeRequirements(expressions []corev1.NodeSelectorRequirement) (_ []*allotv1.Requirement, ok bool) {
	var all []*allotv1.Requirement
	for _, e := range expressions {
		all = append(all, requirement(e.Key, e.Operator, e.Values))
	}
	return conjunction(all)
}
