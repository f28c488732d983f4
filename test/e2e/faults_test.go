package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

// awaitMidBurst returns once some of the pods have been bound.
func (s *site) awaitMidBurst(pods []*corev1.Pod, atLeast int) {
	s.t.Helper()
	eventually(s.t, func() error {
		if got := len(s.where(pods, bound)); got < atLeast {
			return fmt.Errorf("%d pods are bound, want at least %d", got, atLeast)
		}
		return nil
	})
}

func TestKillingEitherProcessInMidBurstLosesNothing(t *testing.T) {
	for name, restart := range map[string]func(*site){
		"core": func(s *site) { s.core.restart() },
		"shim": func(s *site) { s.shim.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			// The nodes fit ten units and the queue nine, so a pod that is counted twice or not at all shows.
			unit := size(12, 300)
			s := newSite(t, fmt.Sprintf("{name: default, resources: {max: {vcore: %d}}}", 9*unit))
			s.addNodes(unit, "10")
			pods := s.create(s.job("job", 11*unit, "1")...)
			proxy := s.proxyAPI(only(isBind, after(2*unit, hang)))
			s.start(proxy.flag)
			s.awaitMidBurst(pods, 2*unit)
			restart(s) // With binds in flight, whose outcome the next session does not know.
			proxy.set(only(isBind, after(3*unit, hang)))
			s.awaitMidBurst(pods, 3*unit)
			restart(s)
			proxy.set(nil)
			s.await(2*unit, pods, waitsWith(skipped, "is at its limit"))
			s.await(9*unit, pods, bound)
			s.awaitAgreement()
		})
	}
}

func TestAnOutageOfTheAPIServerInMidBurstNeedsNoRestart(t *testing.T) {
	s := newSiteAlone(t)
	count := size(150, 3000)
	s.addNodes(count/10, "10")
	pods := s.create(s.job("job", count, "1")...)
	var binds atomic.Int64
	proxy := s.proxyAPI(only(isBind, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch n := int(binds.Add(1)); {
		case n <= count/5:
			next.ServeHTTP(w, r)
		case n <= count/3:
			loseReply(w, r, next)
		default:
			answer(http.StatusServiceUnavailable)(w, r, next)
		}
	}))
	s.start(proxy.flag, "--leader-elect", "--lease-duration", size("3s", "15s"))
	s.awaitMidBurst(pods, count/4) // Some replies have been lost by then.

	s.StopAPIServer()
	proxy.set(nil)
	time.Sleep(size(0, 30*time.Second)) // Starting it takes longer than the Lease lasts.
	check(t, s.StartAPIServer(s.ctx))

	s.awaitBound(pods...)
	s.awaitUsage("root."+s.name, int64(count*1000)) // The built-in queues have one for each namespace.
	s.awaitAgreement()
}

func TestLostRepliesAndThrottlingBindEachPodOnce(t *testing.T) {
	s := newSite(t, oneQueue)
	var binds atomic.Int64
	s.start(s.proxyAPI(only(isBind, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch binds.Add(1) % 4 {
		case 0:
			loseReply(w, r, next)
		case 1:
			answer(http.StatusTooManyRequests)(w, r, next)
		case 2:
			time.Sleep(200 * time.Millisecond)
			fallthrough
		default:
			next.ServeHTTP(w, r)
		}
	})).flag)
	s.addNodes(5, "10")
	s.awaitBound(s.create(s.job("job", 50, "1")...)...)
	s.awaitAgreement()
	if refused := s.shim.metric(`binds_total{result="refused"}`); refused != 0 {
		t.Errorf("%d placements were handed back", refused)
	}
}

func TestNothingIsBoundUntilTheStateIsComplete(t *testing.T) {
	s := newSite(t, oneQueue)
	count := size(5, 500)
	var before []*corev1.Pod
	for i, node := range s.addNodes(count, "11") {
		for _, pod := range s.job(fmt.Sprint("running", i), 10, "1") {
			pod.Spec.NodeName = node.Name
			before = append(before, pod)
		}
	}
	s.create(before...)
	waiting := s.create(s.job("waiting", count/5, "1")...)

	proxy := s.proxyAPI(only(func(r *http.Request) bool { return r.URL.Path == "/api/v1/pods" }, answer(http.StatusTooManyRequests)))
	s.core = s.startCore()
	s.shim = s.startShim(proxy.flag)
	eventually(t, func() error { return s.shim.says("waiting for the cluster's nodes, pods") })
	throughout(t, size(writeDelays, 2*time.Minute), func() error {
		if status, _ := s.shim.get("/readyz"); status != http.StatusServiceUnavailable {
			return fmt.Errorf("/readyz answers %d", status)
		}
		return s.exactly(0, waiting, bound)
	})
	if status, _ := s.shim.get("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answers %d, which would get the shim restarted", status)
	}

	proxy.set(nil)
	s.awaitBound(waiting...)
	s.awaitUsage("root.default", int64(1000*(len(before)+len(waiting))))
	s.awaitAgreement()
}

func TestBindsKeepPaceWhileEventsAreRefused(t *testing.T) {
	s := newSite(t, oneQueue)
	isEvent := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/events") }
	proxy := s.proxyAPI(only(isEvent, hang))
	// A mistake in a namespace where the shim has no pod is not for it to warn of.
	s.createNamespace(s.name + "-other")
	s.patchNamespace(s.name+"-other", fmt.Sprintf(`{"metadata":{"annotations":{%q:"none"}}}`, meta.KeyNamespaceMaxApps))
	s.start(proxy.flag)
	s.addNodes(1, "100")
	s.awaitBound(s.create(s.job("first", 20, "1")...)...)
	s.awaitBound(s.create(s.job("second", 20, "1")...)...)

	proxy.set(only(isEvent, after(10, answer(http.StatusForbidden))))
	eventually(t, func() error {
		written, err := s.Client.EventsV1().Events(s.name).List(s.ctx, metav1.ListOptions{})
		check(t, err)
		if dropped := s.shim.metric("events_dropped_total"); len(written.Items) != 10 || dropped != 30 {
			return fmt.Errorf("of 40 events, %d were written and %d counted as dropped; want 10 and 30", len(written.Items), dropped)
		}
		return nil
	})
}
