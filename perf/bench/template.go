package bench

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

// Kind is what alike pods have in common, beyond the configured pod spec.
type Kind struct {
	// Application tells the applications of one trial apart.
	Application string
	// Queue is empty for the common one.
	Queue            string
	PriorityClass    string
	Requests, Limits corev1.ResourceList
	// Nodes, unless empty, are the only ones that the pods may use.
	Nodes []Node
}

// template is the configured pod, or one that does nothing and that the strictest pod security level admits.
func (b *Bench) template() *corev1.Pod {
	meta := b.common.PodTemplateSpec
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      merged(meta.ObjectMeta.Labels, meta.Metadata.Labels),
			Annotations: merged(meta.ObjectMeta.Annotations, meta.Metadata.Annotations),
		},
		Spec: *b.common.PodSpec.DeepCopy(),
	}
	pod.Spec.TerminationGracePeriodSeconds = cmp.Or(pod.Spec.TerminationGracePeriodSeconds, new(int64(1)))
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{Name: "main", Image: objects.Image, SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}}}
	}
	return pod
}

func merged[M ~map[K]V, K comparable, V any](first, second M) M {
	all := M{}
	maps.Copy(all, first)
	maps.Copy(all, second)
	return all
}

func (t *Trial) build(name string, kind *Kind) *corev1.Pod {
	pod := t.bench.template()
	pod.Name = name
	pod.Labels[trialLabel] = t.id
	pod.Labels["applicationId"] = t.bench.Namespace() + "-" + t.id + kind.Application
	pod.Labels["queue"] = cmp.Or(kind.Queue, t.bench.common.Queue)
	pod.Spec.SchedulerName = t.scheduler
	pod.Spec.PriorityClassName = cmp.Or(kind.PriorityClass, pod.Spec.PriorityClassName)
	resources := &pod.Spec.Containers[0].Resources
	resources.Requests, resources.Limits = merged(resources.Requests, kind.Requests), merged(resources.Limits, kind.Limits)
	if len(kind.Nodes) > 0 {
		hosts := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
		for _, node := range kind.Nodes {
			hosts.Values = append(hosts.Values, node.host)
		}
		// The nodes already meet any affinity that this replaces.
		pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{hosts}}},
		}}
	}
	return pod
}
