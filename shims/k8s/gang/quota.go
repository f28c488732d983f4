package gang

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// CheckQuotas says which of a namespace's ResourceQuotas would keep missing members from
// being created, or returns nil. A gang that started all the same could never be whole.
func (d Definition) CheckQuotas(missing map[string]uint32, quotas []*corev1.ResourceQuota) error {
	for _, quota := range quotas {
		if !d.covers(quota) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			var needed resource.Quantity
			for _, group := range d.Groups {
				each := charge(group, name)
				each.Mul(int64(missing[group.Name]))
				needed.Add(each)
			}
			left := quota.Spec.Hard[name].DeepCopy()
			left.Sub(quota.Status.Used[name])
			if !needed.IsZero() && needed.Cmp(left) > 0 {
				return fmt.Errorf("the members that do not exist yet need %s of %s, and ResourceQuota %s has %s left", &needed, name, quota.Name, &left)
			}
		}
	}
	return nil
}

// charge is the least that one member counts against an entry of a quota. Its limits are
// not declared, but cannot be below its requests.
func charge(group meta.TaskGroup, entry corev1.ResourceName) resource.Quantity {
	if entry == corev1.ResourcePods || entry == "count/pods" {
		return *resource.NewQuantity(1, resource.DecimalSI)
	}
	name := strings.TrimPrefix(strings.TrimPrefix(string(entry), "requests."), "limits.")
	return group.MinResource[corev1.ResourceName(name)].DeepCopy()
}

// covers reports whether a quota's scopes take in the members. They are expected to be
// like the source in priority class and deadline. In doubt it says no, and the gang starts.
func (d Definition) covers(quota *corev1.ResourceQuota) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		scopes = append(scopes, selector.MatchExpressions...)
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !d.inScope(scope) })
}

func (d Definition) inScope(scope corev1.ScopedResourceSelectorRequirement) bool {
	spec := &d.Source.Spec
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeNotBestEffort:
		return true
	case corev1.ResourceQuotaScopeTerminating:
		return spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopePriorityClass:
		switch scope.Operator {
		case corev1.ScopeSelectorOpIn:
			return slices.Contains(scope.Values, spec.PriorityClassName)
		case corev1.ScopeSelectorOpNotIn:
			return !slices.Contains(scope.Values, spec.PriorityClassName)
		default:
			return (spec.PriorityClassName != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
		}
	default:
		return false
	}
}
