package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

func TestAGatedPodIsLeftAloneUntilItsLastGateGoes(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	gated := s.pod("gated", "gated", "1")
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/approval"}}
	s.create(gated)
	s.awaitBound(s.create(s.pod("later", "later", "1"))...)
	if app, err := s.application("gated"); err == nil {
		t.Errorf("a gated pod has made the application %v", app)
	}
	s.patch(gated, `{"spec":{"schedulingGates":null}}`)
	s.awaitBound(gated)
}

func TestAPodWithDeviceClaimsWaitsWithTheReason(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	pod := s.pod("job", "job", "1")
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	s.awaitWaiting(skipped, "device claims", s.create(pod)...)
}

func TestAStaticPodTakesRoomAndNoQuota(t *testing.T) {
	s := startSite(t, oneQueue)
	node := s.addNodes(1, "4")[0]
	static := s.pod("", "etcd", "3")
	static.Spec.NodeName, static.OwnerReferences = node.Name, []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	static.Annotations[corev1.MirrorPodAnnotationKey] = "hash"
	s.create(static)
	s.awaitWaiting(unschedulable, "", s.create(s.pod("job", "job", "2"))...)
	s.awaitUsage("root", 0)
	got, err := s.core.query.GetNode(s.ctx, &allotv1.GetNodeRequest{Partition: s.partition, Node: node.Name})
	if foreign := got.GetNode().GetForeignAllocations(); len(foreign) != 1 || !slices.ContainsFunc(foreign[0].GetTags(), func(tag *allotv1.Tag) bool { return tag.GetKey() == "foreign" && tag.GetValue() == "static" }) {
		t.Errorf("the node's foreign pods are %v (%v), want one that is static", foreign, err)
	}
}

func TestAResizeChangesWhatAPodUses(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	pod := s.awaitBound(s.create(s.pod("job", "job", "3"))...)[0]
	waiting := s.create(s.pod("job", "waiting", "2"))
	report := func(cpu string) { // As the kubelet does.
		s.patch(pod, fmt.Sprintf(`{"status":{"phase":"Running","containerStatuses":[{"name":"main","allocatedResources":{"cpu":%[1]q},`+
			`"resources":{"requests":{"cpu":%[1]q}}}]}}`, cpu), "status")
	}
	report("3")
	s.patch(pod, `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"1"}}}]}}`, "resize")
	s.awaitWaiting(unschedulable, "", waiting...) // The room is free only once the kubelet has acted.
	report("1")
	s.awaitBound(waiting...)
	s.awaitUsage("root.default", 3000)
}

func TestAPriorityClassPutsAPodAhead(t *testing.T) {
	s := startSite(t, oneQueue)
	_, err := s.Client.SchedulingV1().PriorityClasses().Create(s.ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Value: 10}, metav1.CreateOptions{})
	check(t, err)
	older, important := s.create(s.pod("older", "older", "1")), s.pod("important", "important", "1")
	important.Spec.PriorityClassName = s.name
	s.awaitAdmissible(important)
	s.awaitWaiting(unschedulable, "", append(s.create(important), older...)...)
	s.addNodes(1, "1")
	s.awaitBound(important)
}

func TestTheUserComesFromTheFirstPodAndAnotherIsToldSo(t *testing.T) {
	s := startSite(t, "{name: default, limits: [{users: [mara], maxresources: {vcore: 1}}]}")
	s.addNodes(1, "4")
	first, second := s.pod("job", "first", "1"), s.pod("job", "second", "1")
	first.Annotations[meta.KeyUserInfo], second.Annotations[meta.KeyUserInfo] = `{"user":"mara","groups":["research"]}`, `{"user":"ivo"}`
	s.awaitBound(s.create(first)...)
	s.awaitWaiting(skipped, "user mara", s.create(second)...)
	s.awaitEvent(s.name, "Scheduling", "counts against another user")
}

func TestAnEditedLabelTakesNoPodOutOfItsQueue(t *testing.T) {
	s := startSite(t, "{name: a}", "{name: b}")
	s.addNodes(1, "4")
	pod := s.awaitBound(s.create(s.pod("job", "job", "2", "queue=root.a"))...)[0]
	s.patch(pod, `{"metadata":{"labels":{"queue":"root.b","applicationId":"other"}}}`)
	s.awaitBound(s.create(s.pod("later", "later", "1", "queue=root.b"))...)
	s.awaitUsage("root.a", 2000)

	s.shim.restart()
	s.shim.awaitScheduling()
	s.awaitUsage("root.a", 2000)
}

func TestNamespaceSelectorsFollowTheLabelsOfNamespaces(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	other := s.name + "-other"
	s.createNamespace(other)
	database := s.pod("database", "database", "1", "role=database")
	database.Namespace = other
	s.awaitBound(s.create(database)...)

	client := s.pod("client", "client", "1")
	client.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey:       corev1.LabelHostname,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: map[string]string{"role": "database"}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": s.name}},
	}}}}
	s.awaitWaiting(skipped, "affinity", s.create(client)...) // A new node would have no database either.
	s.patchNamespace(other, fmt.Sprintf(`{"metadata":{"labels":{"team":%q}}}`, s.name))
	s.awaitBound(client)
	s.remove(database)
}

func TestANodeMovesBetweenPartitionsWithItsLabel(t *testing.T) {
	s := startSite(t, oneQueue)
	node := s.addNodes(1, "4")[0]
	moveTo := func(partition string) {
		s.patchNode(node, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, partitionLabel, partition))
	}
	s.awaitBound(s.create(s.pod("job", "first", "1"))...)
	moveTo("elsewhere")
	eventually(t, func() error {
		if s.knowsNode(node) == nil {
			return fmt.Errorf("the core still has node %s", node.Name)
		}
		return nil
	})
	second, theirs := s.pod("job", "second", "1"), s.pod("theirs", "theirs", "1")
	theirs.Labels[partitionLabel] = "elsewhere"
	s.create(theirs, second)
	s.awaitWaiting(unschedulable, "0/0 nodes", second)
	moveTo(s.partition)
	s.awaitBound(second)
	s.awaitUsage("root", 2000)
}
