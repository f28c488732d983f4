package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

const (
	hard = "gangSchedulingStyle=Hard"
	soft = "gangSchedulingStyle=Soft"
)

func timeout(seconds int) string { return fmt.Sprint(" placeholderTimeoutInSeconds=", seconds) }

func group(name string, members int, cpu string) string {
	return fmt.Sprintf(`{"name":%q,"minMember":%d,"minResource":{"cpu":%q}}`, name, members, cpu)
}

// inGang makes a pod a member of a task group. With groups, it defines the gang too.
func inGang(pod *corev1.Pod, member, parameters string, groups ...string) *corev1.Pod {
	pod.Annotations[meta.KeyTaskGroupName] = member
	if groups != nil {
		pod.Annotations[meta.KeyTaskGroups] = "[" + strings.Join(groups, ",") + "]"
		pod.Annotations[meta.KeyPolicyParameters] = parameters
	}
	return pod
}

// gangJob builds a gang whose pods all exist at once, and all carry its definition.
func (s *site) gangJob(application string, count int, cpu, parameters string, labels ...string) []*corev1.Pod {
	pods := s.job(application, count, cpu, labels...)
	for _, pod := range pods {
		inGang(pod, "all", parameters, group("all", count, cpu))
	}
	return pods
}

// driver builds the first pod of a gang, which is to make its executors once it runs.
func (s *site) driver(application string, executors int, cpu, parameters string, labels ...string) *corev1.Pod {
	return inGang(s.pod(application, application+"-driver", "1", labels...), "driver", parameters, group("driver", 1, "1"), group("executor", executors, cpu))
}

func (s *site) executors(application string, count int, cpu string, labels ...string) []*corev1.Pod {
	pods := s.job(application, count, cpu, labels...)
	for _, pod := range pods {
		inGang(pod, "executor", "")
	}
	return pods
}

func (s *site) awaitPlaceholders(count int) (found []*corev1.Pod) {
	s.t.Helper()
	eventually(s.t, func() error {
		if found = s.list(gang.IsPlaceholder); len(found) != count {
			return fmt.Errorf("there are %d placeholders, want %d", len(found), count)
		}
		return s.exactly(count, found, waitsWith(unschedulable, ""))
	})
	return found
}

func (s *site) awaitHeld(millicores int64) {
	s.t.Helper()
	eventually(s.t, func() error {
		root, err := s.queue("root")
		if got := root.GetHeldResource()["vcore"]; err == nil && got != millicores {
			return fmt.Errorf("%dm are held, want %dm", got, millicores)
		}
		return err
	})
}

func timedOut(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed && pod.Status.Reason == "ResourceReservationTimeout" && strings.Contains(pod.Status.Message, "timeout")
}

func TestAGangThatFitsCostsOnlyItsBindings(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(3, "4")
	s.awaitBound(s.create(s.gangJob("job", 6, "1", hard)...)...)
	s.awaitBound(s.create(s.driver("spark", 2, "2", hard))...)
	s.awaitHeld(4000)
	late := s.create(s.pod("late", "late", "2"))
	s.awaitWaiting(unschedulable, "", late...)
	s.awaitBound(s.create(s.executors("spark", 2, "2")...)...)
	if binds, placeholders := s.shim.writes("binding"), s.shim.writes("placeholder"); binds != 9 || placeholders != 0 {
		t.Errorf("9 members cost %d bindings and %d writes of placeholders", binds, placeholders)
	}
}

func TestGangsMakeAnAutoscalerGrowTheClusterAndLetItShrink(t *testing.T) {
	allAtOnce := func(s *site) []*corev1.Pod { return s.gangJob("job", 4, "2", hard) }
	driverFirst := func(s *site) []*corev1.Pod { return []*corev1.Pod{s.driver("spark", 3, "2", hard)} }
	for name, c := range map[string]struct {
		first     func(*site) []*corev1.Pod
		executors int
	}{"all pods at once": {allAtOnce, 0}, "driver first": {driverFirst, 3}} {
		for _, nodes := range []int{0, 2} {
			t.Run(fmt.Sprintf("%s from %d nodes", name, nodes), func(t *testing.T) {
				s := newSite(t, oneQueue)
				s.addNodes(nodes, "2")
				// Before the start, since a member that is slow to come shows twice for a moment: as itself and as its placeholder.
				first := s.create(c.first(s)...)
				s.start()
				s.startAutoscaler("2")
				s.awaitBound(first...)
				if left := s.list(gang.IsPlaceholder); len(left) > 0 {
					t.Errorf("%d placeholders outlived the first bind", len(left))
				}
				s.scaleDown(0)
				s.awaitBound(s.create(s.executors("spark", c.executors, "2")...)...)
				if made := s.nodesMade.Load(); made != 4 {
					t.Errorf("%d nodes were made for a gang that needs 4", made)
				}
				s.awaitAgreement()
				s.remove(s.list(running)...)
				s.scaleDown(4)
			})
		}
	}
}

func TestNodesHeldForMissingMembersAreNotScaledDown(t *testing.T) {
	s := startSite(t, oneQueue)
	nodes := s.addNodes(3, "2")
	for _, node := range nodes { // An administrator's own.
		s.patchNode(node, `{"metadata":{"annotations":{"karpenter.sh/do-not-disrupt":"true"}}}`)
	}
	s.awaitBound(s.create(s.driver("spark", 2, "2", hard))...)
	awaitMarked := func(want int) {
		t.Helper()
		eventually(t, func() error {
			nodes, err := s.listNodes()
			marked := 0
			for _, node := range nodes {
				if node.Annotations[scaleDownDisabled] == "true" {
					marked++
				}
				if node.Annotations["karpenter.sh/do-not-disrupt"] != "true" {
					t.Fatalf("node %s has lost its administrator's annotation", node.Name)
				}
			}
			if err == nil && marked != want {
				return fmt.Errorf("%d nodes are marked, want %d", marked, want)
			}
			return err
		})
	}
	awaitMarked(2)
	s.awaitBound(s.create(s.executors("spark", 2, "2")...)...)
	awaitMarked(0)
}

func TestPlaceholdersOutliveARestartAndGoWithTheirGang(t *testing.T) {
	s := startSite(t, oneQueue)
	s.patchNamespace(s.name, `{"metadata":{"labels":{"pod-security.kubernetes.io/warn":"restricted"}}}`)
	driver := s.create(inGang(s.pod("Spark_1", "driver", "1"), "driver", hard, group("driver", 1, "1"),
		`{"name":"Big Executors","minMember":3,"minResource":{"cpu":"2"},"nodeSelector":{"pool":"big"},"annotations":{"`+meta.KeyUserInfo+`":"{}"}}`))
	placeholders := s.awaitPlaceholders(3)
	if one := placeholders[0]; one.Spec.NodeSelector["pool"] != "big" || millicores(one) != 2000 || one.Annotations[meta.KeyUserInfo] != "" ||
		one.OwnerReferences[0].UID != driver[0].UID {
		t.Errorf("a placeholder is not like its member: %v", one)
	}
	if strings.Contains(s.shim.Stderr(), "PodSecurity") {
		t.Error("the placeholders break the restricted Pod Security Standard")
	}

	// One goes before the new shim has heard from a core, which says nothing of the others.
	s.core.Kill()
	s.shim.restart()
	s.shim.Await("No session with the core")
	s.remove(placeholders[0])
	throughout(t, writeDelays, func() error { return s.exactly(2, placeholders, pending) })
	s.core.restart()
	s.awaitPlaceholders(3)
	check(t, s.exactly(2, placeholders, pending))
	s.remove(driver...)
	s.awaitPlaceholders(0)
}

func TestAGangThatLacksQuotaAsksForNoNodes(t *testing.T) {
	s := startSite(t, "{name: default, resources: {max: {vcore: 5}}}")
	s.addNodes(1, "2")
	first := s.awaitBound(s.create(s.pod("first", "first", "2"))...)
	driver := s.create(s.driver("spark", 2, "2", hard))
	s.awaitWaiting(skipped, "is at its limit", driver...)
	s.awaitPlaceholders(0)
	s.succeed(first...)
	s.awaitWaiting(unschedulable, "", driver...)
	s.awaitPlaceholders(2)
}

func TestRefusedPlaceholdersAreShownOnTheDriver(t *testing.T) {
	s := startSite(t, oneQueue)
	_, err := s.Client.CoreV1().LimitRanges(s.name).Create(s.ctx, &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Name: "cap"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Max: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("7")}},
		}},
	}, metav1.CreateOptions{})
	check(t, err)
	s.addNodes(1, "4")
	driver := s.create(s.driver("spark", 2, "8", hard))
	s.awaitWaiting(unschedulable, "maximum cpu usage per Container is 7", driver...)
	s.awaitEvent(s.name, "GangScheduling", "a placeholder was refused")
	s.awaitUsage("root", 0)
	throughout(t, writeDelays, func() error {
		if writes := s.shim.writes("placeholder"); writes > 2 {
			return fmt.Errorf("2 placeholders were tried %d times", writes)
		}
		return s.exactly(0, driver, bound)
	})
}

func TestAGangDoesNotStartIfItsNamespaceWouldRefuseTheRest(t *testing.T) {
	s := newSite(t, oneQueue)
	s.addNodes(1, "16")
	setQuota := func(quota *corev1.ResourceQuota, cpu string) *corev1.ResourceQuota { // As its controller would.
		quotas := s.Client.CoreV1().ResourceQuotas(s.name)
		quota.Spec.Hard = corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse(cpu)}
		quota, err := quotas.Update(s.ctx, quota, metav1.UpdateOptions{})
		check(t, err)
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse("0")}}
		quota, err = quotas.UpdateStatus(s.ctx, quota, metav1.UpdateOptions{})
		check(t, err)
		return quota
	}
	quota, err := s.Client.CoreV1().ResourceQuotas(s.name).Create(s.ctx, &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "tight"}}, metav1.CreateOptions{})
	check(t, err)
	setQuota(quota, "3")
	s.start() // Only now, so that the pod cannot overtake its quota.
	driver := s.create(s.driver("spark", 2, "2", hard))
	s.awaitEvent(s.name, "PodBindFailure", "need 4 of requests.cpu, and ResourceQuota tight has")
	s.awaitWaiting(skipped, "ResourceQuota tight", driver...)

	quota.ResourceVersion = ""
	setQuota(quota, "5")
	s.awaitBound(driver...)
}

func TestAHardGangFailsAtItsTimeoutAndItsNextPodsAreANewAttempt(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	first := s.create(s.gangJob("job", 3, "2", hard+timeout(2))...)
	s.await(3, first, timedOut)
	s.awaitEvent(s.name, "ApplicationFailed", "timeout")
	s.awaitUsage("root", 0)
	s.awaitHeld(0)

	second := s.gangJob("job", 3, "2", hard+timeout(600))
	for _, pod := range second {
		pod.Name += "-again"
	}
	s.awaitWaiting(unschedulable, "", s.create(second...)...)
	s.addNodes(1, "4")
	s.awaitBound(second...)
}

func TestASoftGangGoesOnPodByPodAtItsTimeout(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "4")
	pods := s.create(s.gangJob("job", 3, "2", "placeholderTimeoutSeconds=1")...)
	s.await(2, pods, bound)
	s.awaitEvent(s.name, "GangScheduling", "placeholderTimeoutSeconds is read as placeholderTimeoutInSeconds")
}

func TestARestartDoesNotRenewAGangsTimeout(t *testing.T) {
	s := startSite(t, oneQueue)
	pods := s.create(s.gangJob("job", 2, "1", hard+timeout(600))...)
	s.awaitWaiting(unschedulable, "", pods...)
	s.shim.Kill()
	tenMinutesAgo := time.Now().Add(-10 * time.Minute).UTC().Format(time.RFC3339)
	s.patch(pods[0], `{"status":{"conditions":[{"type":"PodScheduled","lastTransitionTime":"`+tenMinutesAgo+`"}]}}`, "status")
	s.core.restart()
	s.shim.restart()
	s.await(2, pods, timedOut)
}

func TestMalformedGangs(t *testing.T) {
	s := startSite(t, oneQueue)
	s.addNodes(1, "8")
	const noSize = `{"name":"all","minMember":5}`
	ungrouped := s.create(inGang(s.pod("soft", "soft", "1"), "all", soft, noSize))
	s.awaitBound(ungrouped...)
	s.awaitEvent(s.name, "GangScheduling", "the pods run without a gang: annotation "+meta.KeyTaskGroups)

	blocked := s.create(inGang(s.pod("hard", "hard", "1"), "all", "gangSchedulingStyle=hard", noSize))
	blocked = append(blocked, s.create(inGang(s.pod("hard", "member", "1"), "all", ""))...)
	s.awaitWaiting(skipped, "minResource is missing", blocked...)
	s.patch(blocked[0], fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, meta.KeyTaskGroups, "["+group("all", 2, "1")+"]"))
	s.awaitBound(blocked...)

	// These parse, and it is the core that objects.
	s.awaitBound(s.create(inGang(s.pod("vast-soft", "vast-soft", "1"), "all", soft, group("all", 2_000_000, "1")))...)
	s.awaitWaiting(skipped, "2000000 members", s.create(inGang(s.pod("vast-hard", "vast-hard", "1"), "all", hard, group("all", 2_000_000, "1")))...)
}

func TestAGangSurvivesTheLossOfAHeldNode(t *testing.T) {
	s := startSite(t, oneQueue)
	nodes := s.addNodes(3, "2")
	definition := group("all", 2, "2")
	first := s.awaitBound(s.create(inGang(s.pod("job", "first", "2"), "all", hard, definition))...)
	s.awaitHeld(2000)
	s.removeNodes(nodes[slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name != first[0].Spec.NodeName })])
	s.awaitBound(s.create(inGang(s.pod("job", "second", "2"), "all", hard, definition))...)
	s.awaitHeld(0)
	s.awaitAgreement()
}

func TestAGangSurvivesARefusedBind(t *testing.T) {
	s := newSite(t, oneQueue)
	proxy := s.proxyAPI(only(bindsOf("job-2"), answer(http.StatusForbidden)))
	s.start(proxy.flag)
	s.addNodes(1, "4")
	pods := s.create(s.gangJob("job", 4, "1", hard)...)
	s.awaitEvent(s.name, "PodBindFailure", "the test says no")
	s.awaitWaiting(unschedulable, "", s.create(s.pod("rival", "rival", "1"))...)
	proxy.set(nil)
	s.awaitBound(pods...)
}

func TestAGangCaughtHalfBoundGetsItsRoomBackFirst(t *testing.T) {
	s := newSite(t, oneQueue)
	proxy := s.proxyAPI(nil)
	s.start(proxy.flag)
	s.addNodes(1, "6")
	s.succeed(s.awaitBound(s.create(s.gangJob("a", 3, "1", hard)...)...)...)
	proxy.set(only(isBind, after(1, hang)))
	b := s.create(s.gangJob("b", 4, "1", hard)...)
	s.await(1, b, bound)

	s.shim.Kill()
	proxy.set(nil)
	c := s.create(s.gangJob("c", 4, "1", hard)...)
	s.core.restart()
	s.shim.restart()
	s.awaitBound(b...)
	s.awaitWaiting(unschedulable, "", c...)
	s.succeed(b[:2]...)
	s.awaitBound(c...)
}

func TestTheRoomOfMembersThatNeverComeGoesWithTheDriver(t *testing.T) {
	s := startSite(t, "{name: default, resources: {max: {vcore: 5}}}")
	s.addNodes(1, "16")
	driver := s.awaitBound(s.create(s.driver("spark", 4, "1", hard))...)
	next := s.create(s.gangJob("next", 5, "1", hard)...)
	s.awaitWaiting(skipped, "is at its limit", next...)
	s.succeed(driver...)
	s.awaitBound(next...)
}
