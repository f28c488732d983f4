package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

func TestAPodThatANodeOwnsIsScheduledLikeAnyOther(t *testing.T) {
	s := startSite(t, oneQueue)
	node := s.addNodes(1, "4")[0]
	pod := s.pod("upgrade", "upgrade", "1")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	s.awaitBound(s.create(pod)...)

	s.shim.restart()
	s.shim.awaitScheduling()
	s.awaitUsage("root.default", 1000)
}

func TestAPodThatLeavesThePartitionIsNoLongerWrittenTo(t *testing.T) {
	s := startSite(t, oneQueue)
	pod := s.create(s.pod("job", "job", "1"))[0]
	s.awaitWaiting(unschedulable, "", pod)
	s.patch(pod, fmt.Sprintf(`{"metadata":{"labels":{%q:"elsewhere"}}}`, partitionLabel))
	s.patch(pod, `{"status":{"conditions":[{"type":"PodScheduled","reason":"SchedulingSkipped","message":"the other shim's word"}]}}`, "status")
	s.awaitWaiting(skipped, "other shim", pod)
	throughout(t, writeDelays, func() error { return s.exactly(1, []*corev1.Pod{pod}, waitsWith(skipped, "other shim")) })
}

func TestPodsGetTheirChanceOnceTheOneThatTheCoreRejectedHasGone(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	bad := s.pod("shared", "bad", "1")
	bad.Annotations[meta.KeyQueue] = strings.Repeat("q", 5000)
	s.awaitWaiting(skipped, "queue has 5000 bytes", s.create(bad)...)
	good := s.create(s.pod("shared", "good", "1"))
	s.awaitWaiting(skipped, "queue has 5000 bytes", good...)
	s.remove(bad)
	s.awaitBound(good...)
	s.awaitUsage("root.default", 1000)
}

func TestARejectedUpdateTakesNoPodOutOfItsQueue(t *testing.T) {
	s := startSite(t, "{name: default, resources: {max: {vcore: 2}}}")
	s.addNodes(1, "16")
	first, bad := s.awaitBound(s.create(s.pod("job", "first", "1"))...), s.pod("job", "bad", "1")
	bad.Annotations[meta.KeyQueue] = strings.Repeat("q", 5000)
	s.awaitBound(s.create(bad)...)
	s.remove(first...) // The bad pod now speaks for the application.
	eventually(t, func() error {
		if s.shim.metric("rejections_total") == 0 {
			return errors.New("the core has rejected nothing")
		}
		return nil
	})
	more := s.create(s.job("job", 3, "1")...)
	s.await(2, more, waitsWith(skipped, "is at its limit"))
	s.awaitAgreement()
}

func TestAPodThatUsesUpTheResourceNamesKeepsOutNoNode(t *testing.T) {
	s := startSite(t, oneQueue)
	one := resource.MustParse("1")
	asking := func(name string, devices corev1.ResourceList) *corev1.Pod {
		pod := s.pod(name, name, "1")
		pod.Spec.Containers[0].Resources.Limits = devices
		return s.create(pod)[0]
	}
	s.addNodes(1, "4") // It brings three names.
	s.awaitBound(s.create(s.pod("plain", "plain", "1"))...)
	invented := corev1.ResourceList{}
	for i := range 1024 - 3 { // That is all that pods may bring.
		invented[corev1.ResourceName(fmt.Sprint("example.com/device-", i))] = one
	}
	s.awaitWaiting(unschedulable, "", asking("greedy", invented))

	node := s.node("4")
	node.Status.Allocatable["example.com/gpu"] = one
	check(t, objects.CreateNodes(s.ctx, s.Client, node))
	s.awaitKnown(node)
	s.awaitOn(node, asking("train", corev1.ResourceList{"example.com/gpu": one}))
}

func TestTheConditionFollowsWhatIsWrongWithTheNodes(t *testing.T) {
	s := startSite(t, oneQueue)
	pod := s.create(s.pod("job", "job", "2"))
	s.awaitWaiting(unschedulable, "0/0 nodes", pod...)
	node := s.node("1")
	node.Spec.Taints = []corev1.Taint{{Key: "starting", Effect: corev1.TaintEffectNoSchedule}}
	check(t, objects.CreateNodes(s.ctx, s.Client, node))
	s.awaitWaiting(unschedulable, "taint", pod...)
	s.patchNode(node, `{"spec":{"taints":null}}`)
	s.awaitWaiting(unschedulable, "short of vcore", pod...)
}

func TestPreferencesOutrankTheNodeSortPolicy(t *testing.T) {
	s := startSite(t, oneQueue)
	// The policy is fair, so by itself it would keep off the node that is half full.
	busy, idle := s.node("16", "zone=east"), s.node("16", "zone=west")
	idle.Spec.Taints = []corev1.Taint{{Key: "spot", Effect: corev1.TaintEffectPreferNoSchedule}}
	check(t, objects.CreateNodes(s.ctx, s.Client, busy, idle))
	database := s.pod("database", "database", "8", "role=database")
	database.Spec.NodeName = busy.Name
	s.create(database)
	s.awaitUsage("root.default", 8000)
	s.awaitKnown(busy, idle)

	s.awaitOn(busy, s.create(s.pod("job", "wary", "1"))...)
	preferring := func(name string, affinity *corev1.Affinity) *corev1.Pod {
		pod := s.pod("job", name, "1")
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "spot", Operator: corev1.TolerationOpExists}}
		pod.Spec.Affinity = affinity
		return s.create(pod)[0]
	}
	role := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"role": name}}
	}
	near := func(name string) []corev1.WeightedPodAffinityTerm {
		return []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: role(name)}}}
	}
	s.awaitOn(idle, preferring("indifferent", nil))
	cache := s.pod("cache", "cache", "1", "role=cache")
	cache.Spec.NodeName = idle.Name
	s.create(cache)

	east := corev1.NodeSelectorRequirement{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{"east"}}
	s.awaitOn(busy,
		preferring("eastern", &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
			{Weight: 1, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{east}}},
		}}}),
		preferring("near", &corev1.Affinity{PodAffinity: &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: near("database")}}),
		preferring("apart", &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: near("cache")}}),
	)
	spread := s.pod("job", "spread", "1", "role=cache")
	spread.Spec.Tolerations = []corev1.Toleration{{Key: "spot", Operator: corev1.TolerationOpExists}}
	spread.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: role("cache")},
	}
	s.awaitOn(busy, s.create(spread)...)
}
