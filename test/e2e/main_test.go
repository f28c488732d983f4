// Package e2e tests the core and the Kubernetes shim as two processes, on a real etcd and
// kube-apiserver.
//
// The tests share one control plane. Each has a site of its own on it: a namespace, a
// scheduler name and a partition of the nodes, with a core and a shim. Those that need the
// whole cluster run first, one at a time.
//
// ALLOT_E2E_FULL=1 runs the bursts, outages and faults at full size.
package e2e

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/allot-scheduler/allot/internal/controlplane"
)

const (
	// patience is how long a test waits for what should happen in a second or two.
	patience = 90 * time.Second
	// writeDelays is longer than the shim puts off any write. A test that expects none watches for this long.
	writeDelays = 1500 * time.Millisecond
)

// plane is a control plane, with a cache of its pods that is cheap to poll.
type plane struct {
	*controlplane.ControlPlane
	pods corelisters.PodLister
}

var stopSharedPlane = func() {}

var sharedPlane = sync.OnceValues(func() (*plane, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cp, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		cancel()
		return nil, err
	}
	stopSharedPlane = func() { cancel(); cp.Stop() }
	factory := informers.NewSharedInformerFactory(cp.Client, 0)
	p := &plane{ControlPlane: cp, pods: factory.Core().V1().Pods().Lister()}
	factory.StartWithContext(ctx)
	return p, factory.WaitForCacheSyncWithContext(ctx).AsError()
})

func TestMain(m *testing.M) {
	// Sites mostly wait, for timeouts and for conditions to be written, so many fit on a core.
	_ = flag.Set("test.parallel", "8")
	code := m.Run()
	stopSharedPlane()
	os.Exit(code)
}

// size picks the quick or the full size of a test.
func size[T any](quick, full T) T {
	if os.Getenv("ALLOT_E2E_FULL") != "" {
		return full
	}
	return quick
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// eventually polls until what returns nil, and fails the test with its last error.
func eventually(tb testing.TB, what func() error) {
	tb.Helper()
	deadline := time.Now().Add(size(patience, 3*patience))
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := what()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
		time.Sleep(pause)
	}
}

// throughout fails the test if what returns an error at any time within the period.
func throughout(tb testing.TB, period time.Duration, what func() error) {
	tb.Helper()
	for deadline := time.Now().Add(period); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		check(tb, what())
	}
}
