package translate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// What the hard constraints mean is checked against kube-scheduler, in test/differential.
// These tests cover what that cannot see.

func parse[T any](tb testing.TB, text string) *T {
	tb.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", "  ")), object); err != nil {
		tb.Fatal(err)
	}
	return object
}

func podWith(tb testing.TB, spec string) *corev1.Pod {
	return parse[corev1.Pod](tb, "{metadata: {namespace: home, labels: {app: web, rev: '7'}}, spec: {"+spec+"}}")
}

func namespaces(tb testing.TB) corelisters.NamespaceLister {
	indexer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, text := range []string{"{name: b, labels: {team: red}}", "{name: a, labels: {team: red}}", "{name: c}"} {
		if err := indexer.Add(parse[corev1.Namespace](tb, "metadata: "+text)); err != nil {
			tb.Fatal(err)
		}
	}
	return corelisters.NewNamespaceLister(indexer)
}

func expect(t *testing.T, got proto.Message, text string) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	if err := prototext.Unmarshal([]byte(text), want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestSize(t *testing.T) {
	for name, c := range map[string]struct {
		pod  string
		want map[string]int64
	}{
		"a best-effort pod takes one of the node's pods": {
			`spec: {containers: [{resources: {requests: {cpu: 0}}}]}`, map[string]int64{"pods": 1}},
		"an init container runs beside the sidecars before it": {
			`spec: {containers: [{resources: {requests: {cpu: 300m}}}, {resources: {requests: {cpu: 200m}}}],
			initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 100m}}}, {resources: {requests: {cpu: 700m}}}]}`,
			map[string]int64{"pods": 1, "vcore": 800}},
		"pod-level requests replace the sum, and overhead is added": {
			`spec: {resources: {requests: {cpu: 2}}, overhead: {cpu: 250m}, containers: [{resources: {requests: {cpu: 1, a.b/gpu: 2}}}]}`,
			map[string]int64{"pods": 1, "vcore": 2250, "a.b/gpu": 2}},
		"a shrinking pod keeps its old size until it has shrunk": {
			`{spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}, status: {containerStatuses: [{name: c, resources: {requests: {cpu: 3}}}]}}`,
			map[string]int64{"pods": 1, "vcore": 3000}},
		"an infeasible resize takes nothing": {
			`{spec: {containers: [{name: c, resources: {requests: {cpu: 90}}}]}, status: {containerStatuses: [{name: c, resources: {requests: {cpu: 3}}}],
			conditions: [{type: PodResizePending, reason: Infeasible}]}}`,
			map[string]int64{"pods": 1, "vcore": 3000}},
		"fractions round up": {
			`spec: {containers: [{resources: {requests: {cpu: 100u, memory: 1500m}}}]}`, map[string]int64{"pods": 1, "vcore": 1, "memory": 2}},
		"absurd amounts do not overflow": {
			`spec: {containers: [{resources: {requests: {cpu: 9E, memory: "1e30"}}}]}`, map[string]int64{"pods": 1, "vcore": 1 << 50, "memory": 1 << 50}},
	} {
		t.Run(name, func(t *testing.T) {
			pod := parse[corev1.Pod](t, c.pod)
			if diff := cmp.Diff(c.want, translate.Size(trimmed(t, pod))); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
		})
	}
}

func trimmed(tb testing.TB, pod *corev1.Pod) *corev1.Pod {
	result, err := translate.TrimPod(pod.DeepCopy())
	if err != nil {
		tb.Fatal(err)
	}
	return result.(*corev1.Pod)
}

func TestConstraints(t *testing.T) {
	for name, c := range map[string]struct{ spec, want string }{
		"preferences keep their weights": {
			`affinity: {
				nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
					{weight: 5, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}, {weight: 9, preference: {}}]},
				podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 7, podAffinityTerm: {topologyKey: zone, labelSelector: {}}}]}},
			topologySpreadConstraints: [{topologyKey: zone, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}]`,
			`node_preferences {weight: 5 term {labels {key: "ssd" operator: OPERATOR_EXISTS}}}
			affinity {weight: 7 topology_key: "zone" pods {namespaces: "home"}}
			spread {topology_key: "zone" max_skew: 2 preferred: true pods {}}`},
		"label keys are merged where the API server has not done so": {
			`affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
				{topologyKey: zone, labelSelector: {}, matchLabelKeys: [app, absent], mismatchLabelKeys: [rev]}]}}`,
			`anti_affinity {topology_key: "zone" pods {namespaces: "home"
				labels {key: "app" operator: OPERATOR_IN values: "web"} labels {key: "rev" operator: OPERATOR_NOT_IN values: "7"}}}`},
		"a merged label key keeps the value that the pod had then": {
			`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
				{topologyKey: zone, labelSelector: {matchExpressions: [{key: rev, operator: In, values: ['6']}]}, matchLabelKeys: [rev]}]}}`,
			`affinity {topology_key: "zone" pods {namespaces: "home" labels {key: "rev" operator: OPERATOR_IN values: "6"}}}`},
		"selected namespaces join the listed ones": {
			`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
				{topologyKey: zone, labelSelector: {}, namespaces: [z, a], namespaceSelector: {matchLabels: {team: red}}}]}}`,
			`affinity {topology_key: "zone" pods {namespaces: ["a", "b", "z"]}}`},
		"a task group's bad operators match nothing": {
			`tolerations: [{key: k, operator: Maybe}, {key: k, operator: Exists, effect: Sometimes}],
			affinity: {
				nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: in, values: [v]}]}]}},
				podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchExpressions: [{key: k, operator: In}]}}]}}`,
			`node_selectors {} affinity {topology_key: "zone" pods {}}`},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, translate.Shape(podWith(t, c.spec), namespaces(t)).GetConstraints(), c.want)
		})
	}
}

const demanding = `
	containers: [{ports: [{hostPort: 80}, {containerPort: 81}], resources: {requests: {cpu: 1, memory: 1Gi}}}],
	nodeSelector: {a: x, b: x, c: x},
	tolerations: [{key: a, operator: Exists}, {key: b, value: v}],
	affinity: {podAntiAffinity: {
		preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: rack}}],
		requiredDuringSchedulingIgnoredDuringExecution: [
			{topologyKey: zone, labelSelector: {matchLabels: {k: v}}}, {topologyKey: host, namespaceSelector: {}, labelSelector: {matchExpressions: [{key: k, operator: In, values: [p, q]}]}}]}}`

func TestAlikePodsHaveEqualShapes(t *testing.T) {
	respelt := `
	containers: [{resources: {requests: {cpu: 500m, memory: 1024Mi}}}, {ports: [{hostPort: 80, protocol: TCP, hostIP: 0.0.0.0}], resources: {requests: {cpu: 0.5}}}],
	nodeSelector: {c: x, b: x, a: x},
	tolerations: [{key: b, value: v, operator: Equal}, {key: a, operator: Exists, tolerationSeconds: 5}],
	affinity: {podAntiAffinity: {
		preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: rack}}],
		requiredDuringSchedulingIgnoredDuringExecution: [
			{topologyKey: host, namespaceSelector: {}, labelSelector: {matchExpressions: [{key: k, operator: In, values: [q, p, q]}]}},
			{topologyKey: zone, namespaces: [home], labelSelector: {matchExpressions: [{key: k, operator: In, values: [v]}]}}]}}`
	if diff := cmp.Diff(translate.Shape(podWith(t, demanding), nil), translate.Shape(podWith(t, respelt), nil), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestARunningPodKeepsOnlyWhatAffectsOthers(t *testing.T) {
	expect(t, translate.RunningShape(podWith(t, demanding), nil).GetConstraints(), `
		claims {name: "host port 80/TCP" exclusive: true}
		anti_affinity {topology_key: "host" pods {all_namespaces: true labels {key: "k" operator: OPERATOR_IN values: ["p", "q"]}}}
		anti_affinity {topology_key: "zone" pods {namespaces: "home" labels {key: "k" operator: OPERATOR_IN values: "v"}}}`)
}

func pinnedTo(t *testing.T, ownerKind string, nodes ...string) *corev1.Pod {
	var terms string
	for _, node := range nodes {
		terms += "{matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]},"
	}
	return parse[corev1.Pod](t, "{metadata: {ownerReferences: [{kind: "+ownerKind+"}]}, spec: {affinity: {nodeAffinity: "+
		"{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+terms+"]}}}}}")
}

func TestOnlyADaemonSetPodHasARequiredNode(t *testing.T) {
	n1, n2 := pinnedTo(t, "DaemonSet", "n1", "n1"), pinnedTo(t, "DaemonSet", "n2")
	for pod, want := range map[*corev1.Pod]string{n1: "n1", n2: "n2", pinnedTo(t, "Job", "n1"): "", pinnedTo(t, "DaemonSet", "n1", "n2"): ""} {
		if got := translate.RequiredNode(pod); got != want {
			t.Errorf("got %q, want %q for %v", got, want, pod)
		}
	}
	if !proto.Equal(translate.Shape(n1, nil), translate.Shape(n2, nil)) {
		t.Error("the pods of a DaemonSet have different shapes")
	}
}

func TestSelectsNamespaces(t *testing.T) {
	for selector, want := range map[string]bool{"null": false, "{}": false, "{matchLabels: {team: red}}": true} {
		pod := podWith(t, "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{podAffinityTerm: {namespaceSelector: "+selector+"}}]}}")
		if got := translate.SelectsNamespaces(pod); got != want {
			t.Errorf("%s: got %v", selector, got)
		}
	}
}

func TestDeviceClaimsAreUnsupported(t *testing.T) {
	if why := translate.Unsupported(trimmed(t, podWith(t, "resourceClaims: [{name: gpu}]"))); !strings.Contains(why, "device claims") {
		t.Errorf("got %q", why)
	}
	if why := translate.Unsupported(podWith(t, demanding)); why != "" {
		t.Errorf("got %q", why)
	}
}

func TestNode(t *testing.T) {
	node, err := translate.TrimNode(parse[corev1.Node](t, `{metadata: {name: n1, labels: {type: large}},
		spec: {unschedulable: true, taints: [{key: k, value: v, effect: PreferNoSchedule}]},
		status: {capacity: {cpu: 8}, allocatable: {cpu: 7500m, memory: 1Ki, pods: 110}}}`))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, translate.Node(node.(*corev1.Node), "type"), `name: "n1" cordoned: true instance_type: "large" labels {key: "type" value: "large"}
		capacity [{key: "vcore" value: 7500}, {key: "memory" value: 1024}, {key: "pods" value: 110}]
		taints {key: "k" value: "v" effect: TAINT_EFFECT_PREFER_NO_SCHEDULE}`)
}

func TestSuitsNoticesWhatChangedOnTheNode(t *testing.T) {
	pod := podWith(t, "nodeSelector: {pool: a}, tolerations: [{key: ok, operator: Exists}]")
	for node, want := range map[string]string{
		"{metadata: {labels: {pool: a}}, spec: {taints: [{key: ok, effect: NoExecute}, {key: soft, effect: PreferNoSchedule}]}}": "",
		"{metadata: {labels: {pool: a}}, spec: {taints: [{key: bad, effect: NoSchedule}]}}":                                      "taint bad:NoSchedule",
		"{metadata: {name: n1, labels: {pool: a}}, spec: {unschedulable: true}}":                                                 "cordoned",
		"{metadata: {labels: {pool: b}}}": "does not match",
	} {
		err := translate.Suits(pod, parse[corev1.Node](t, node))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", node, err, want)
		}
	}
}

func TestTrimmingDropsTheBulkOfAPod(t *testing.T) {
	got := trimmed(t, parse[corev1.Pod](t, `{
		metadata: {name: p, managedFields: [{manager: m}], annotations: {yunikorn.apache.org/queue: q, kubectl.kubernetes.io/last-applied-configuration: long}},
		spec: {containers: [{name: c, image: i, env: [{name: e}], ports: [{containerPort: 1}]}], volumes: [{name: a, secret: {}}, {name: b, persistentVolumeClaim: {claimName: b}}]},
		status: {phase: Running, podIP: 10.0.0.1, conditions: [{type: Ready}, {type: PodScheduled}]}}`))
	want := parse[corev1.Pod](t, `{
		metadata: {name: p, annotations: {yunikorn.apache.org/queue: q}},
		spec: {containers: [{name: c}], volumes: [{name: b, persistentVolumeClaim: {claimName: b}}]},
		status: {phase: Running, conditions: [{type: PodScheduled}]}}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func BenchmarkShape(b *testing.B) {
	plain := `containers: [{resources: {requests: {cpu: 1, memory: 1Gi}}}], tolerations: [
		{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}]`
	for name, spec := range map[string]string{"plain": plain, "demanding": demanding} {
		b.Run(name, func(b *testing.B) {
			pod := podWith(b, spec)
			b.ReportAllocs()
			var shape *allotv1.Shape
			for b.Loop() {
				shape = translate.Shape(pod, nil)
			}
			b.ReportMetric(float64(proto.Size(shape)), "wire-bytes")
		})
	}
}
