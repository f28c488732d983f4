package differential

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
)

var topologyKeys = []string{corev1.LabelHostname, corev1.LabelTopologyZone, "rack"}

func (w *world) pod(name string) *corev1.Pod {
	pod := objects.Pod(oneOf(w, namespaces...), name, "", oneOf(w, "", "100m", "500m"), oneOf(w, "", "512Mi"), w.labels(podLabels)...)
	pod.Spec.Affinity = &corev1.Affinity{}
	return pod
}

func (w *world) runningPod(name string) *corev1.Pod {
	pod := w.pod(name)
	pod.Spec.NodeName = w.nodeName()
	switch w.IntN(10) {
	case 0:
		w.addSize(pod)
	case 1:
		w.addResize(pod)
	case 2:
		pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) // It is deleted, and so stays terminating.
	}
	if w.percent(25) {
		w.addPorts(pod)
	}
	if w.percent(8) {
		w.addAntiAffinity(pod)
	}
	if w.percent(10) {
		w.addAffinity(pod)
	}
	if w.percent(50) {
		w.addVolumes(pod)
	}
	return pod
}

// probe has few rules as a rule, since many together leave no node and hide each other.
func (w *world) probe(name string) *corev1.Pod {
	pod := w.pod(name)
	for _, add := range someOf(w, 3, w.addSize, w.addPorts, w.addNodeSelector, w.addNodeAffinity, w.addDaemonSet,
		w.addAffinity, w.addAntiAffinity, w.addSpread, w.addSpread, w.addVolumes, w.addVolumes, w.addVolumes, w.addPreferences) {
		add(pod)
	}
	if w.percent(50) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, several(w, w.toleration)...)
	}
	return pod
}

func cpu(text string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(text)}
}

func (w *world) addSize(pod *corev1.Pod) {
	container := func() corev1.Container {
		c := corev1.Container{Name: fmt.Sprint("c", w.Uint32()), Image: objects.Image}
		c.Resources.Requests = cpu(oneOf(w, "0", "400m", "1", "1500m"))
		c.Resources.Requests[corev1.ResourceMemory] = resource.MustParse(oneOf(w, "0", "1Gi", "3Gi"))
		if w.percent(15) {
			c.Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
		}
		return c
	}
	pod.Spec.Containers = append(pod.Spec.Containers, container())
	for _, c := range several(w, container) {
		if w.percent(50) {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	if w.percent(15) {
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: cpu("6500m")}
	}
	if w.percent(25) {
		pod.Spec.RuntimeClassName = new(sandbox)
	}
}

func (w *world) addResize(pod *corev1.Pod) {
	sizes := []string{"200m", "1", "1900m"}
	pod.Spec.Containers[0].Resources.Requests = cpu(oneOf(w, sizes...))
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name:               pod.Spec.Containers[0].Name,
		AllocatedResources: cpu(oneOf(w, sizes...)),
		Resources:          &corev1.ResourceRequirements{Requests: cpu(oneOf(w, sizes...))},
	}}
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: oneOf(w, corev1.PodReasonInfeasible, corev1.PodReasonDeferred),
	}}
}

func (w *world) addPorts(pod *corev1.Pod) {
	c := corev1.Container{Name: "server", Image: objects.Image}
	for _, port := range someOf[int32](w, 2, 80, 443) {
		c.Ports = append(c.Ports, corev1.ContainerPort{
			ContainerPort: port, HostPort: port,
			HostIP: oneOf(w, "", "0.0.0.0", "10.0.0.1", "10.0.0.2"), Protocol: oneOf(w, "", corev1.ProtocolTCP, corev1.ProtocolUDP),
		})
	}
	switch w.IntN(4) {
	case 0:
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		fallthrough
	case 1:
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	default:
		pod.Spec.Containers = append(pod.Spec.Containers, c)
	}
}

func (w *world) toleration() corev1.Toleration {
	t := corev1.Toleration{Key: oneOf(w, taintKeys...), Effect: oneOf(w, append(taintEffects, "", "")...)}
	switch w.IntN(5) {
	case 0:
		t.Key, t.Operator = "", corev1.TolerationOpExists
	case 1, 2:
		t.Operator = corev1.TolerationOpExists
	default:
		t.Operator, t.Value = oneOf(w, "", corev1.TolerationOpEqual), oneOf(w, taintValues...)
	}
	return t
}

func (w *world) addNodeSelector(pod *corev1.Pod) {
	l := oneOf(w, nodeLabels...)
	pod.Spec.NodeSelector = map[string]string{l.key: oneOf(w, l.values...)}
}

func (w *world) nodeRequirement() corev1.NodeSelectorRequirement {
	l := oneOf(w, nodeLabels...)
	switch w.IntN(5) {
	case 0:
		return corev1.NodeSelectorRequirement{Key: l.key, Operator: oneOf(w, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)}
	case 1:
		return corev1.NodeSelectorRequirement{Key: "generation", Operator: oneOf(w, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{oneOf(w, "1", "2", "9", "new")}}
	default:
		return corev1.NodeSelectorRequirement{Key: l.key, Operator: oneOf(w, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: someOf(w, 2, l.values...)}
	}
}

func (w *world) nameIs(operator corev1.NodeSelectorOperator) []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: []string{w.nodeName()}}}
}

func (w *world) nodeTerm() corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	if w.percent(85) {
		term.MatchExpressions = several(w, w.nodeRequirement)
	}
	if w.percent(20) {
		term.MatchFields = w.nameIs(oneOf(w, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn))
	}
	return term
}

func requireNodes(pod *corev1.Pod, terms ...corev1.NodeSelectorTerm) {
	pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}

func (w *world) addNodeAffinity(pod *corev1.Pod) { requireNodes(pod, several(w, w.nodeTerm)...) }

// addDaemonSet does to a pod what the DaemonSet controller does.
func (w *world) addDaemonSet(pod *corev1.Pod) {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
	pod.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
	term := corev1.NodeSelectorTerm{MatchFields: w.nameIs(corev1.NodeSelectorOpIn)}
	if w.percent(30) {
		term.MatchExpressions = several(w, w.nodeRequirement)
	}
	requireNodes(pod, term)
}

// podSelector tests the label "app" alone, which leaves "tier" for label keys.
func (w *world) podSelector() *metav1.LabelSelector {
	app := podLabels[0]
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: app.key, Operator: operator, Values: values}}}
	}
	switch w.IntN(14) {
	case 0:
		return nil
	case 1:
		return &metav1.LabelSelector{}
	case 2:
		return expression(oneOf(w, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist))
	case 3, 4, 5:
		return expression(oneOf(w, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), someOf(w, 3, app.values...)...)
	default:
		return &metav1.LabelSelector{MatchLabels: map[string]string{app.key: oneOf(w, app.values...)}}
	}
}

func (w *world) affinityTerm() corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{LabelSelector: w.podSelector(), TopologyKey: oneOf(w, topologyKeys...)}
	if w.percent(25) {
		term.Namespaces = someOf(w, 2, namespaces...)
	}
	if w.percent(30) {
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: oneOf(w, nil, objects.Labels("team=red"), objects.Labels("env=prod"), objects.Labels("team=none"))}
	}
	if term.LabelSelector != nil && w.percent(25) {
		*oneOf(w, &term.MatchLabelKeys, &term.MismatchLabelKeys) = []string{"tier"}
	}
	return term
}

func (w *world) addAffinity(pod *corev1.Pod) {
	terms := several(w, w.affinityTerm)
	if w.percent(25) { // The first of its kind, which may go anywhere.
		pod.Labels["job"] = pod.Name
		terms[0].LabelSelector = &metav1.LabelSelector{MatchLabels: objects.Labels("job=" + pod.Name)}
	}
	pod.Spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
}

func (w *world) addAntiAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: several(w, w.affinityTerm)}
}

func (w *world) addSpread(pod *corev1.Pod) {
	pod.Spec.TopologySpreadConstraints = nil
	policy := func() *corev1.NodeInclusionPolicy {
		return oneOf(w, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
	}
	for _, key := range someOf(w, 2, topologyKeys...) {
		c := corev1.TopologySpreadConstraint{
			TopologyKey: key, LabelSelector: w.podSelector(), MaxSkew: oneOf[int32](w, 1, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule,
			NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
		}
		if c.LabelSelector != nil && w.percent(20) {
			c.MatchLabelKeys = []string{"tier"}
		}
		switch w.IntN(6) {
		case 0:
			c.WhenUnsatisfiable = corev1.ScheduleAnyway
		case 1, 2:
			c.MinDomains = new(oneOf[int32](w, 2, 3, 4, 6))
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, c)
	}
	if w.percent(30) && pod.Spec.Affinity.NodeAffinity == nil {
		w.addNodeAffinity(pod)
	}
}

// addPreferences adds what must rule out no node.
func (w *world) addPreferences(pod *corev1.Pod) {
	weighted := func() corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: 1 + w.Int32N(100), PodAffinityTerm: w.affinityTerm()}
	}
	pod.Spec.Affinity = &corev1.Affinity{
		NodeAffinity:    &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 50, Preference: w.nodeTerm()}}},
		PodAffinity:     &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: several(w, weighted)},
		PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: several(w, weighted)},
	}
}
