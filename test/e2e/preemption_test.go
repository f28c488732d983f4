package e2e

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

const (
	guaranteedQueue = "{name: high, resources: {guaranteed: {vcore: 4}}, properties: {preemption.delay: 1ms}}"
	inHigh          = "queue=root.high"
)

// lingering gives pods a grace period. No kubelet ends it, so a test can see them leave.
func lingering(pods ...*corev1.Pod) []*corev1.Pod {
	for _, pod := range pods {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(300))
	}
	return pods
}

// pinned makes a pod a DaemonSet's, for one node.
func pinned(pod *corev1.Pod, node *corev1.Node) *corev1.Pod {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "agent", Controller: new(true)}}
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}},
		}}},
	}}
	return pod
}

func TestAGuaranteeIsReclaimedWithOneExecutor(t *testing.T) {
	s := startSite(t, oneQueue, guaranteedQueue)
	s.addNodes(1, "41")
	driver := s.awaitBound(s.create(lingering(s.driver("spark", 10, "4", hard))...)...)
	executors := s.awaitBound(s.create(lingering(s.executors("spark", 10, "4")...)...)...)

	urgent := s.create(s.pod("urgent", "urgent", "4", inHigh))
	victim := s.await(1, executors, leaving)[0]
	if !slices.ContainsFunc(victim.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	}) || *victim.DeletionGracePeriodSeconds != 300 {
		t.Errorf("the victim has %d seconds and the conditions %v", *victim.DeletionGracePeriodSeconds, victim.Status.Conditions)
	}
	s.awaitEvent(s.name, "Preempted", s.name+"/urgent")
	s.awaitWaiting(skipped, "shutting down", urgent...)

	// A new core learns that room is on its way, and takes no second victim.
	s.core.restart()
	s.shim.Await(`(?s)is scheduling.*is scheduling`)
	s.awaitHeld(4000)
	s.remove(victim)
	s.awaitBound(urgent...)
	check(t, s.exactly(0, append(executors, driver...), leaving))
}

func TestPreemptionSparesWhatIsProtectedWhileItCan(t *testing.T) {
	protections := map[string]func(*site, *corev1.Pod){
		"annotation": func(_ *site, pod *corev1.Pod) { pod.Annotations[meta.KeyAllowPreemption] = "false" },
		"priority class": func(s *site, pod *corev1.Pod) {
			class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: s.name, Annotations: map[string]string{meta.KeyAllowPreemption: "false"}}}
			_, err := s.Client.SchedulingV1().PriorityClasses().Create(s.ctx, class, metav1.CreateOptions{})
			check(s.t, err)
			pod.Spec.PriorityClassName = s.name
			s.awaitAdmissible(pod)
		},
		"disruption budget": func(s *site, pod *corev1.Pod) {
			pod.Labels["guarded"] = "yes"
			_, err := s.Client.PolicyV1().PodDisruptionBudgets(s.name).Create(s.ctx, &policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Name: "guard"},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"guarded": "yes"}}},
			}, metav1.CreateOptions{})
			check(s.t, err)
		},
	}
	for name, protect := range protections {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, oneQueue, guaranteedQueue)
			protected := s.pod("protected", "protected", "2")
			protect(s, protected)
			s.start() // Only now, so that no pod can overtake the protection.
			s.addNodes(1, "4")
			// As the younger of the two, the protected pod would be the first victim.
			plain := s.awaitBound(s.create(s.pod("plain", "plain", "2"))...)
			s.awaitBound(s.create(protected)...)

			s.awaitBound(s.create(s.pod("first", "first", "2", inHigh))...)
			s.awaitGone(plain...)
			s.awaitBound(s.create(s.pod("second", "second", "2", inHigh))...)
			s.awaitGone(protected)
		})
	}
}

// awaitAdmissible waits until the API server's own caches have what a pod refers to.
func (s *site) awaitAdmissible(pod *corev1.Pod) {
	s.t.Helper()
	eventually(s.t, func() error {
		_, err := s.Client.CoreV1().Pods(pod.Namespace).Create(s.ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

func TestAVictimThatIsNotBoundYetIsRevokedNotDeleted(t *testing.T) {
	s := newSite(t, oneQueue, guaranteedQueue)
	s.start(s.proxyAPI(only(bindsOf("victim"), answer(http.StatusTooManyRequests))).flag)
	s.addNodes(1, "4")
	victim := s.create(s.pod("victim", "victim", "4"))
	s.shim.Await("A bind failed")
	s.awaitBound(s.create(s.pod("urgent", "urgent", "4", inHigh))...)
	s.awaitWaiting(unschedulable, "", victim...)
	if writes := s.shim.writes("eviction"); writes != 0 {
		t.Errorf("revoking a placement cost %d writes", writes)
	}
}

func TestAnEvictionNeverHitsALaterPodOfTheSameName(t *testing.T) {
	s := newSite(t, oneQueue, guaranteedQueue)
	var asked atomic.Bool
	replaced, letThrough := context.WithCancel(t.Context())
	defer letThrough()
	s.start(s.proxyAPI(only(func(r *http.Request) bool { return r.Method == http.MethodDelete }, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		asked.Store(true)
		<-replaced.Done()
		next.ServeHTTP(w, r)
	})).flag)
	s.addNodes(1, "4")
	victim := s.awaitBound(s.create(s.pod("set", "set-0", "4"))...)
	urgent := s.create(s.pod("urgent", "urgent", "4", inHigh))
	eventually(t, func() error {
		if !asked.Load() {
			return errors.New("the shim has deleted nothing")
		}
		return nil
	})
	s.remove(victim...)
	successor := s.create(s.pod("set", "set-0", "4"))
	letThrough()
	s.awaitBound(urgent...)
	s.awaitEvent(s.name, "Preempted", "")
	s.awaitWaiting(unschedulable, "", successor...)
}

func TestADaemonSetsPodTakesItsNodeThoughFullAndCordoned(t *testing.T) {
	s := startSite(t, oneQueue)
	node := s.addNodes(1, "2")[0]
	work := s.awaitBound(s.create(s.job("job", 2, "1")...)...)
	s.patchNode(node, `{"spec":{"unschedulable":true}}`)
	agent := pinned(s.pod("agent", "agent", "1"), node)
	delete(agent.Labels, partitionLabel) // Its node decides that.
	s.awaitOn(node, s.create(agent)...)
	s.await(1, work, running)
}

func TestADryRunWritesNothingAndSaysWhomItWouldEvict(t *testing.T) {
	s := newSite(t, oneQueue, guaranteedQueue)
	node := s.addNodes(1, "5")[0]
	victim := s.pod("victim", "victim", "4")
	victim.Spec.NodeName = node.Name
	s.create(victim, s.pod("fits", "fits", "1"), s.pod("urgent", "urgent", "4", inHigh), s.driver("spark", 2, "64", hard))
	proxy := s.proxyAPI(only(func(r *http.Request) bool { return r.Method != http.MethodGet }, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		t.Errorf("a dry run sent %s %s", r.Method, r.URL.Path)
		answer(http.StatusForbidden)(w, r, next)
	}))
	s.start(proxy.flag, "--dry-run", "--leader-elect")
	if why := s.shim.Await(`Would evict.*/victim".*`)[0]; !strings.Contains(why, "root.high") {
		t.Errorf("the log does not say who needs the room: %s", why)
	}
	s.awaitUsage("root.default", 5000)
	throughout(t, writeDelays, func() error { return s.exactly(1, []*corev1.Pod{victim}, running) })
	expectCleanStop(t, s.shim.Process)
}

func expectCleanStop(t *testing.T, process *testprocess.Process) {
	t.Helper()
	if state := process.Stop(); !state.Success() {
		t.Errorf("a clean stop ended with %v", state)
	}
}
