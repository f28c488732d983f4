package translate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
)

var effects = map[corev1.TaintEffect]allotv1.TaintEffect{
	corev1.TaintEffectNoSchedule:       allotv1.TaintEffect_TAINT_EFFECT_NO_SCHEDULE,
	corev1.TaintEffectPreferNoSchedule: allotv1.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE,
	corev1.TaintEffectNoExecute:        allotv1.TaintEffect_TAINT_EFFECT_NO_EXECUTE,
}

func taints(list []corev1.Taint) []*allotv1.Taint {
	var all []*allotv1.Taint
	for _, taint := range list {
		if effect, known := effects[taint.Effect]; known {
			all = append(all, &allotv1.Taint{Key: taint.Key, Value: taint.Value, Effect: effect})
		}
	}
	return all
}

// tolerations leaves out those that cancel no taint. The operators Lt and Gt are
// among them, as in a kube-scheduler without their feature gate.
func tolerations(list []corev1.Toleration) []*allotv1.Toleration {
	all := make([]*allotv1.Toleration, 0, len(list))
	for _, t := range list {
		effect, known := effects[t.Effect]
		if !known && t.Effect != "" {
			continue
		}
		switch cmp.Or(t.Operator, corev1.TolerationOpEqual) {
		case corev1.TolerationOpEqual:
			all = append(all, &allotv1.Toleration{Key: t.Key, Value: t.Value, Effect: effect})
		case corev1.TolerationOpExists:
			all = append(all, &allotv1.Toleration{Key: t.Key, AnyValue: true, Effect: effect})
		default:
		}
	}
	// Nearly every pod has two, which makes Canonical too dear.
	slices.SortFunc(all, func(a, b *allotv1.Toleration) int {
		return cmp.Or(cmp.Compare(a.GetKey(), b.GetKey()), cmp.Compare(a.GetEffect(), b.GetEffect()), cmp.Compare(a.GetValue(), b.GetValue()))
	})
	return all
}
