package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

func TestAPodCostsOneWriteAndThenAnEvent(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(4, "8")
	pods := s.awaitBound(s.create(s.job("job", 30, "1")...)...)
	s.awaitEvent(s.name, "Scheduled", "job-29 to "+pods[29].Spec.NodeName)
	s.awaitAgreement()
	if binds, conditions := s.shim.writes("binding"), s.shim.writes("condition"); binds != 30 || conditions != 0 {
		t.Errorf("30 pods cost %d bindings and %d conditions", binds, conditions)
	}
	expectCleanStop(t, s.shim.Process)
}

func TestQuotasHoldAtEveryLevel(t *testing.T) {
	s := startSite(t, "{name: team, resources: {max: {vcore: 5}}, queues: [{name: a, resources: {max: {vcore: 2}}}, {name: b}]}")
	s.addNodes(2, "16")
	a := s.create(s.job("a", 4, "1", "queue=root.team.a")...)
	s.await(2, a, waitsWith(skipped, "queue root.team.a is at its limit"))
	b := s.create(s.job("b", 4, "1", "queue=root.team.b")...)
	s.await(1, b, waitsWith(skipped, "queue root.team is at its limit"))
	s.awaitUsage("root.team", 5000)

	s.remove(s.await(3, b, bound)...)
	s.await(1, b, bound)
	s.awaitUsage("root.team", 3000)
}

func TestEndedPodsFreeTheirQuotaWhetherKeptOrDeleted(t *testing.T) {
	s := startSite(t, "{name: default, resources: {max: {vcore: 4}}}")
	s.addNodes(1, "16")
	for i := range 20 {
		pods := s.awaitBound(s.create(s.job(fmt.Sprint("job", i), 2, "1")...)...)
		s.succeed(pods[0])
		s.remove(pods[1])
		s.awaitUsage("root.default", 0)
	}
	s.awaitAgreement()
}

func TestForeignAndPreBoundPodsTakeRoom(t *testing.T) {
	s := startSite(t, "{name: default, resources: {max: {vcore: 2}}}", "{name: other}")
	node := s.node("6")
	foreign, preBound := objects.Pod(s.name, "foreign", "default-scheduler", "2", ""), s.pod("early", "early", "3")
	foreign.Spec.NodeName, preBound.Spec.NodeName = node.Name, node.Name
	unbound := objects.Pod(s.name, "not-ours", "default-scheduler", "1", "")
	s.create(foreign, preBound, unbound)
	s.awaitUsage("root.default", 3000) // Above its quota, and on a node that is not known yet.

	check(t, objects.CreateNodes(s.ctx, s.Client, node))
	late := s.create(s.pod("late", "late", "2", "queue=root.other"))
	s.awaitWaiting(unschedulable, "1 short of vcore", late...)
	s.succeed(foreign)
	s.awaitBound(late...)
	if now := s.latest(unbound); now.ResourceVersion != unbound.ResourceVersion {
		t.Errorf("another scheduler's pod was changed: %s", describe(now))
	}
}

func TestOnlyPodsThatNodesWouldHelpAreUnschedulable(t *testing.T) {
	s := startSite(t, "{name: default, resources: {max: {vcore: 10, memory: 100Gi}}}")
	pods := s.job("job", 4, "5")
	for _, pod := range pods {
		pod.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("50Gi")
	}
	s.create(pods...)
	s.await(2, pods, waitsWith(skipped, "root.default is at its limit"))
	s.await(2, pods, waitsWith(unschedulable, "0/0 nodes"))
	s.awaitEvent(s.name, "FailedScheduling", "0/0 nodes")

	s.addNodes(1, "32")
	for _, pod := range s.await(2, pods, bound) {
		if condition := cluster.ScheduledCondition(pod); condition.Status != corev1.ConditionTrue {
			t.Errorf("bound pod %s has the condition %v", pod.Name, condition)
		}
	}
	s.await(2, pods, waitsWith(skipped, "root.default is at its limit"))
}

func TestUnschedulableIsClearedWhenNodesWouldNoLongerHelp(t *testing.T) {
	s := startSite(t, oneQueue)
	pod := s.create(s.pod("job", "job", "4"))
	s.awaitWaiting(unschedulable, "", pod...)
	s.configure("{name: default, resources: {max: {vcore: 1}}}")
	s.awaitWaiting(skipped, "is at its limit", pod...)
	if writes := s.shim.writes("condition"); writes != 2 {
		t.Errorf("two reasons cost %d writes", writes)
	}
}

func TestUnschedulableIsWrittenWhileBindsAreStuck(t *testing.T) {
	s := newSite(t, oneQueue)
	s.start(s.proxyAPI(only(isBind, hang)).flag)
	s.addNodes(2, "100")
	s.create(s.job("burst", 100, "1")...)
	s.awaitWaiting(unschedulable, "", s.create(s.pod("huge", "huge", "500"))...)
}

func TestAPodThatNoQueueAcceptsStartsWhenOneDoes(t *testing.T) {
	s := startSite(t, "{name: a}")
	s.addNodes(1, "4")
	pod := s.create(s.pod("job", "job", "1", "queue=root.b"))
	s.awaitWaiting(skipped, "no queue accepts", pod...)
	s.configure("{name: a}", "{name: b}")
	s.awaitBound(pod...)
}

func TestPodsThatReplaceThoseWithABadQueueGetTheirOwnChance(t *testing.T) {
	s := startSite(t, "{name: a}")
	s.addNodes(1, "4")
	wrong := s.create(s.pod("web", "old", "1", "queue=root.typo"))
	s.awaitWaiting(skipped, "no queue accepts", wrong...)
	right := s.create(s.pod("web", "new", "1", "queue=root.a"))
	s.awaitEvent(s.name, "Scheduling", `queue "root.a" is ignored`)
	s.remove(wrong...)
	s.awaitBound(right...)
}

func TestARefusedBindYieldsToAYoungerPod(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			s := newSite(t, oneQueue)
			proxy := s.proxyAPI(only(bindsOf("older"), answer(status)))
			s.start(proxy.flag)
			older, younger := s.create(s.pod("older", "older", "1")), s.create(s.pod("younger", "younger", "1"))
			s.addNodes(1, "1")
			s.awaitBound(younger...)
			s.awaitEvent(s.name, "PodBindFailure", "the test says no")

			proxy.set(nil)
			s.remove(younger...)
			s.awaitBound(older...)
			s.awaitAgreement()
		})
	}
}

func TestABindInDoubtKeepsItsRoomAndHoldsUpNoOther(t *testing.T) {
	s := newSite(t, oneQueue)
	proxy := s.proxyAPI(only(isBind, answer(http.StatusGatewayTimeout)))
	s.start(proxy.flag)
	s.addNodes(1, "81")
	doubtful := s.create(s.job("doubtful", 80, "1")...) // More than there are workers.
	s.awaitUsage("root.default", 80_000)
	proxy.set(only(func(r *http.Request) bool { return isBind(r) && !bindsOf("sound")(r) }, answer(http.StatusGatewayTimeout)))
	s.awaitBound(s.create(s.pod("sound", "sound", "1"))...)
	s.awaitWaiting(unschedulable, "", s.create(s.pod("late", "late", "1"))...)

	proxy.set(nil)
	s.awaitBound(doubtful...)
	s.awaitAgreement()
}

func TestANodeThatFailsEveryPodIsBackedOff(t *testing.T) {
	s := startSite(t, oneQueue)
	broken := s.addNodes(2, "8")[0]
	s.create(s.job("job", 8, "1")...)
	replaced := 0
	eventually(t, func() error { // The broken node's kubelet, and the Job's controller.
		for _, pod := range s.list(running) {
			if pod.Spec.NodeName == broken.Name {
				s.patch(pod, `{"status":{"phase":"Failed","reason":"UnexpectedAdmissionError"}}`, "status")
				replaced++
				s.create(s.pod("job", fmt.Sprint("again-", replaced), "1"))
			}
		}
		all := s.list(running)
		return s.exactly(8, all, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != broken.Name })
	})
	if replaced > 12 {
		t.Errorf("the node failed %d pods before it was left alone", replaced)
	}
	s.awaitEvent(corev1.NamespaceDefault, "NodeBackedOff", "UnexpectedAdmissionError")
}

func TestAPlacementOnANodeThatHasChangedMeanwhileIsHandedBack(t *testing.T) {
	s := newSite(t, oneQueue)
	s.core = s.startCore()
	link := testprocess.NewProxy(t, s.core.address)
	s.shim = s.startShim("--core", link.Addr())
	tainted := s.addNodes(1, "1")[0]
	s.shim.awaitScheduling()
	s.awaitKnown(tainted)

	link.Set(testprocess.Faults{StallReplies: true})
	pod := s.create(s.pod("job", "job", "1"))
	s.awaitUsage("root.default", 1000)
	s.patchNode(tainted, `{"spec":{"taints":[{"key":"repair","effect":"NoSchedule"}]}}`)
	sound := s.addNodes(1, "1")[0]
	s.awaitKnown(sound)
	link.Set(testprocess.Faults{})
	s.awaitOn(sound, pod...)
	s.awaitEvent(s.name, "PodBindFailure", "taint repair")
}

func TestNodesComeAndGoWhilePodsArriveOverASlowLink(t *testing.T) {
	s := newSite(t, oneQueue)
	s.core = s.startCore()
	link := testprocess.NewProxy(t, s.core.address)
	link.Set(testprocess.Faults{ReplyDelay: 100 * time.Millisecond})
	s.shim = s.startShim("--core", link.Addr())
	s.shim.awaitScheduling()

	unit := size(5, 50)
	nodes, pods := s.addNodes(4*unit, "4"), s.job("job", 12*unit, "1")
	s.create(pods[:6*unit]...)
	lost := nodes[:unit]
	s.removeNodes(lost...)
	s.create(pods[6*unit:]...)
	recreated := 0
	eventually(t, func() error { // The garbage collector of pods, and the Job's controller.
		unbound := s.exactly(0, s.list(pending), pending) // First, so that no bind falls between the two looks.
		for _, pod := range s.list(running) {
			if slices.ContainsFunc(lost, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName }) {
				s.remove(pod)
				recreated++
				s.create(s.pod("job", fmt.Sprint("again-", recreated), "1"))
				return fmt.Errorf("pod %s was on a lost node", pod.Name)
			}
		}
		return unbound
	})
	s.awaitUsage("root.default", int64(12*unit*1000))
	s.awaitAgreement()
}

func TestAMemoKeepsAnApplicationInItsQueueAndCannotBeForged(t *testing.T) {
	s := startSite(t, "{name: old}", "{name: default, resources: {max: {vcore: 1}}}")
	s.addNodes(1, "16")
	first := s.awaitBound(s.create(s.job("job", 3, "1", "queue=root.old")...)...)
	memo := first[0].Annotations[meta.KeyMemo]
	if memo == "" {
		t.Fatal("the bound pod has no memo")
	}

	s.configure("{name: default, resources: {max: {vcore: 1}}}")
	s.shim.Kill()
	s.core.restart()
	s.shim.restart()
	fourth := s.create(s.pod("job", "fourth", "1", "queue=root.old"))
	s.awaitBound(fourth...)
	s.awaitUsage("root.old", 4000)

	// The same memo on a new pod of the same application, once that has gone.
	s.remove(append(first, fourth...)...)
	s.shim.Kill()
	copied := s.pod("job", "copied", "2", "queue=root.old")
	copied.Annotations[meta.KeyMemo] = memo
	s.create(copied)
	s.shim.restart()
	s.awaitWaiting(skipped, "root.default is at its limit", copied)
}
