package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// elect has a lease that no stall of a busy machine outlasts.
var elect = []string{"--leader-elect", "--lease-duration", "1h"}

// startReplicas starts a leader, and then a standby that is ready.
func (s *site) startReplicas(standbyArgs ...string) (leader, standby *shim) {
	s.t.Helper()
	s.start(elect...)
	standby = s.startShim(slices.Concat(elect, standbyArgs)...)
	eventually(s.t, func() error { return standby.says("standing by") })
	return s.shim, standby
}

func TestACleanStopHandsOverAtOnce(t *testing.T) {
	s := newSite(t, oneQueue)
	leader, standby := s.startReplicas()
	s.addNodes(5, "10")
	pods := s.create(s.job("job", 55, "1")...)
	expectCleanStop(t, leader.Process)
	standby.Await(`Leading.*"epoch": 2`)
	s.await(5, pods, waitsWith(unschedulable, ""))
	s.await(50, pods, bound)
	s.awaitAgreement()
}

func TestAStandbyTakesOverFromAKilledLeader(t *testing.T) {
	s := newSite(t, oneQueue)
	leader, standby := s.startReplicas()
	s.addNodes(1, "4")
	leader.Kill()
	_, err := s.Client.CoordinationV1().Leases(s.name).Patch(s.ctx, s.name+"-shim-"+s.partition, types.MergePatchType,
		[]byte(`{"spec":{"leaseDurationSeconds":1}}`), metav1.PatchOptions{}) // The standby goes by what the Lease says.
	check(t, err)
	s.awaitBound(s.create(s.pod("job", "job", "1"))...)
	standby.awaitScheduling()
	if leads := standby.metric("leader"); leads != 1 {
		t.Errorf("the new leader's gauge is %d", leads)
	}
}

func TestADeposedShimStopsBinding(t *testing.T) {
	s := newSite(t, oneQueue)
	proxy := s.proxyAPI(only(isBind, answer(http.StatusServiceUnavailable)))
	s.start(proxy.flag, "--leader-elect", "--lease-duration", "3s")
	leader := s.shim
	s.addNodes(1, "1")
	doubtful := s.create(s.pod("job", "doubtful", "1"))
	leader.Await("A bind failed")
	leader.Pause()

	standby := s.startShim(elect...) // Only now, or a stall would let it take so short a lease early.
	standby.awaitScheduling()
	s.awaitBound(doubtful...)
	// One request may have been on its way when the pause began.
	proxy.set(only(isBind, after(1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		t.Errorf("the deposed shim sent %s", r.URL.Path)
		next.ServeHTTP(w, r)
	})))
	leader.Resume()
	leader.Await("No longer leading")
	eventually(t, func() error { return leader.says("standing by") })

	// It is a full standby again.
	proxy.set(nil)
	standby.Stop()
	s.remove(doubtful...)
	s.awaitBound(s.create(s.pod("job", "next", "1"))...)
	s.awaitAgreement()
}

func TestAStandbyWhoseWatchLagsDoesNotGiveAwayRoom(t *testing.T) {
	s := newSite(t, oneQueue)
	lag := &valve{}
	proxy := s.proxyAPI(only(func(r *http.Request) bool {
		// The informer's watch lasts for minutes, and those by which a new leader catches up for seconds.
		return r.URL.Path == "/api/v1/pods" && len(r.URL.Query().Get("timeoutSeconds")) > 1
	}, lag.meddle))
	node := s.addNodes(1, "1")[0]
	s.patchNode(node, `{"spec":{"unschedulable":true}}`)
	waiting := s.create(s.pod("job", "waiting", "1"))
	leader, standby := s.startReplicas(proxy.flag)

	// The standby sees the node open, but not the pod that has taken it.
	lag.Lock()
	first := s.pod("job", "first", "1")
	first.Spec.NodeName = node.Name
	s.create(first)
	s.awaitUsage("root", 1000)
	s.patchNode(node, `{"spec":{"unschedulable":false}}`)
	leader.Stop()
	standby.Await("Leading")
	throughout(t, writeDelays, func() error { return s.exactly(0, waiting, bound) })
	lag.Unlock()
	standby.awaitScheduling()
	s.awaitAgreement()
}

func TestBindingResumesOnAnotherCore(t *testing.T) {
	for name, fail := range map[string]func(*core){"killed": (*core).Kill, "frozen": (*core).Pause} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "{name: default, resources: {max: {vcore: 3}}}")
			active := s.startCore()
			s.core = s.startCore()
			s.shim = s.startShim("--core", active.address+","+s.core.address)
			s.addNodes(1, "8")
			s.awaitBound(s.create(s.job("before", 2, "1")...)...)
			fail(active)
			after := s.create(s.job("after", 2, "1")...)
			s.await(1, after, waitsWith(skipped, "is at its limit"))
			s.await(1, after, bound)
			s.awaitAgreement()
		})
	}
}

func TestTakingOverWhatYuniKornLeavesBehind(t *testing.T) {
	s := newSite(t, "{name: default, resources: {max: {vcore: 9}}}")
	nodes := s.addNodes(3, "3")
	on := func(node int, pod *corev1.Pod) *corev1.Pod {
		pod.Spec.NodeName = nodes[node].Name
		return pod
	}
	placeholder := func(application, group string, n int) *corev1.Pod {
		pod := inGang(s.pod("", fmt.Sprintf("tg-%s-%s-x%d", application, group, n), "1", meta.KeyApplicationID+"="+application), group, "")
		pod.Annotations[meta.KeyPlaceholder] = "true"
		return pod
	}
	impostor := s.pod("impostor", "impostor", "1")
	impostor.Annotations[meta.KeyPlaceholder] = "true"
	realPods := s.create(
		on(0, s.pod("job", "job", "1")), on(0, s.pod("orphan", "orphan", "1", "queue=root.removed")), on(0, impostor),
		on(1, s.driver("spark", 2, "1", hard)), // It runs, and placeholders hold the room of its executors.
	)
	halfPlaced := s.create(s.gangJob("half", 3, "1", hard)...)
	placeholders := s.create(on(1, placeholder("spark", "executor", 0)), on(1, placeholder("spark", "executor", 1)),
		on(2, placeholder("half", "all", 0)), on(2, placeholder("half", "all", 1)), placeholder("half", "all", 2))

	s.start()
	s.awaitGone(placeholders...)
	s.awaitBound(halfPlaced...)
	s.awaitBound(s.create(s.executors("spark", 2, "1")...)...)
	check(t, s.exactly(len(realPods), realPods, running))
	s.awaitAgreement()
	if evicted := s.shim.metric("evictions_total"); evicted != 0 {
		t.Errorf("%d pods were evicted", evicted)
	}
}

func TestBadFlagsAreRefusedWithTheCause(t *testing.T) {
	s := newSite(t)
	for flag, cause := range map[string]string{
		"--partition=GPU pool":     `partition "GPU pool"`,
		"--partition-label=a b":    `partition label "a b"`,
		"--lease-duration=1500ms":  "whole number of seconds",
		"--kubeconfig=/no/such/at": "no such file",
	} {
		shim := s.startShim("--core", testprocess.FreeAddress(t), flag)
		if shim.Wait().Success() || !strings.Contains(shim.Stderr(), cause) {
			t.Errorf("with %s the shim said %q, want %q", flag, shim.Stderr(), cause)
		}
	}
}

func TestAKeyThatIsTooShortIsNotUsed(t *testing.T) {
	s := newSite(t, oneQueue)
	secrets := s.Client.CoreV1().Secrets(s.name)
	secret, err := secrets.Create(s.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: s.name + "-memo-key"}, StringData: map[string]string{"key": "short"},
	}, metav1.CreateOptions{})
	check(t, err)
	s.core = s.startCore()
	s.shim = s.startShim()
	s.shim.Await("has 5 bytes and needs 32")
	check(t, secrets.Delete(s.ctx, secret.Name, metav1.DeleteOptions{}))
	s.addNodes(1, "1")
	s.awaitBound(s.create(s.pod("job", "job", "1"))...)
}
