package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/merge"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/gang"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

const (
	chaosNodes, chaosNodeCores = 6, 4
	// cappedCores is the maximum of the queue root.capped.
	cappedCores = 8
)

// chaos keeps a site busy with jobs, gangs, preemption and reloads, and does it harm.
type chaos struct {
	*site
	random *rand.Rand
	link   *testprocess.Proxy
	api    *apiProxy
	// jobs holds the pods of each application that has not been ended.
	jobs      map[string][]*corev1.Pod
	submitted int
}

// ALLOT_E2E_SEED picks another sequence of work and faults.
func TestChurnUnderFaultsLeavesNothingAmiss(t *testing.T) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("ALLOT_E2E_SEED"), "1"), 10, 64)
	check(t, err)
	c := &chaos{site: newSite(t), random: rand.New(rand.NewPCG(seed, 0)), jobs: map[string][]*corev1.Pod{}}
	c.reload()
	c.addNodes(chaosNodes, strconv.Itoa(chaosNodeCores))
	c.core = c.startCore()
	c.link, c.api = testprocess.NewProxy(t, c.core.address), c.proxyAPI(nil)
	c.shim = c.startShim("--core", c.link.Addr(), c.api.flag)
	c.shim.awaitScheduling()

	faults := c.faults()
	for round := range size(1, 8) {
		t.Logf("seed %d, round %d", seed, round)
		c.suffer(faults)
	}
	// A kill would hide what the faults before it have leaked.
	maps.DeleteFunc(faults, func(name string, _ func() func()) bool { return strings.HasPrefix(name, "kill") })
	for range size(1, 2) {
		c.suffer(faults)
	}
	c.drain()
	c.expectLevel()
}

// suffer injects each of the faults once, amid churn.
func (c *chaos) suffer(faults map[string]func() (mend func())) {
	names := slices.Sorted(maps.Keys(faults))
	for _, i := range c.random.Perm(len(names)) {
		c.t.Log(names[i])
		c.churn()
		mend := faults[names[i]]()
		c.churn()
		time.Sleep(time.Duration(c.random.IntN(300)) * time.Millisecond)
		mend()
		c.shim.awaitScheduling()
		check(c.t, c.withinQuota())
	}
	c.awaitRest()
}

// faults each begin, and return what ends them.
func (c *chaos) faults() map[string]func() (mend func()) {
	onLink := func(faults testprocess.Faults) func() func() {
		return func() func() {
			c.link.Set(faults)
			return func() {
				if faults.Down || c.random.IntN(2) == 0 {
					c.link.Cut()
				}
				c.link.Set(testprocess.Faults{})
			}
		}
	}
	onWrites := func(meddle meddler) func() func() {
		return func() func() {
			c.api.set(only(func(r *http.Request) bool { return r.Method != http.MethodGet }, meddle))
			return func() { c.api.set(nil) }
		}
	}
	return map[string]func() func(){
		"kill the core":         func() func() { c.core.Kill(); return c.core.restart },
		"kill the shim":         func() func() { c.shim.Kill(); return c.shim.restart },
		"pause the core":        func() func() { c.core.Pause(); return c.core.Resume },
		"pause the shim":        func() func() { c.shim.Pause(); return c.shim.Resume },
		"cut the link":          func() func() { c.link.Cut(); return onLink(testprocess.Faults{Down: true})() },
		"stall the decisions":   onLink(testprocess.Faults{StallReplies: true}),
		"stall the updates":     onLink(testprocess.Faults{StallRequests: true}),
		"lose replies":          onWrites(loseReply),
		"fail the API's writes": onWrites(answer(http.StatusServiceUnavailable)),
	}
}

func (c *chaos) reload() {
	c.configure(oneQueue, fmt.Sprintf("{name: capped, resources: {max: {vcore: %d}}}", cappedCores),
		fmt.Sprintf("{name: high, resources: {guaranteed: {vcore: %d}}, properties: {preemption.delay: 1ms}}", 4+c.random.IntN(8)))
}

func (c *chaos) churn() {
	for range 2 {
		c.submitted++
		name, count := fmt.Sprint("job", c.submitted), 1+c.random.IntN(4)
		cpu, queue := strconv.Itoa(1+c.random.IntN(2)), "queue=root."+[]string{"default", "capped", "high"}[c.random.IntN(3)]
		if c.jobs[name] = c.job(name, count, cpu, queue); c.random.IntN(2) == 0 {
			c.jobs[name] = c.gangJob(name, count, cpu, hard, queue)
		}
		c.submit(c.jobs[name])
	}
	for len(c.jobs) > 10 {
		c.end(slices.Sorted(maps.Keys(c.jobs))[c.random.IntN(len(c.jobs))])
	}
	if c.random.IntN(3) == 0 {
		c.reload()
	}
}

// submit does not wait to see the pods, since one may be evicted first.
func (c *chaos) submit(pods []*corev1.Pod) {
	for _, pod := range pods {
		created, err := c.Client.CoreV1().Pods(c.name).Create(c.ctx, pod, metav1.CreateOptions{})
		check(c.t, err)
		*pod = *created
	}
}

func (c *chaos) end(job string) {
	for _, pod := range c.jobs[job] {
		if err := c.Client.CoreV1().Pods(c.name).Delete(c.ctx, pod.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			check(c.t, err)
		}
	}
	c.awaitGone(c.jobs[job]...)
	delete(c.jobs, job)
}

func (c *chaos) withinQuota() error {
	var used int64
	for _, pod := range c.list(running) {
		if pod.Labels["queue"] == "root.capped" {
			used += millicores(pod)
		}
	}
	if used > cappedCores*1000 {
		return fmt.Errorf("root.capped runs %dm", used)
	}
	return nil
}

// awaitRest waits until every gang is whole or not at all, and every pod that waits says why.
func (c *chaos) awaitRest() {
	eventually(c.t, func() error {
		var amiss error
		for name, pods := range c.jobs {
			if n := len(c.where(pods, bound)); pods[0].Annotations[meta.KeyTaskGroups] != "" && n != 0 && len(c.where(pods, pending)) != 0 {
				amiss = errors.Join(amiss, fmt.Errorf("%d of the %d members of gang %s run", n, len(pods), name))
			}
		}
		waiting := c.list(pending)
		return errors.Join(amiss, c.exactly(len(waiting), waiting, func(pod *corev1.Pod) bool {
			return waitsWith(unschedulable, "")(pod) || waitsWith(skipped, "")(pod)
		}))
	})
	c.awaitAgreement()
}

// drain ends the jobs that run until none is left. A pod that is stuck keeps it from finishing.
func (c *chaos) drain() {
	eventually(c.t, func() error {
		for name, pods := range c.jobs {
			// Without a controller, what is left of a gang that lost members to preemption waits for them in vain.
			if exist := c.where(pods, func(*corev1.Pod) bool { return true }); len(exist) < len(pods) || len(c.where(pods, bound)) > 0 && c.random.IntN(2) == 0 {
				c.endWhatRuns(name, len(exist) < len(pods))
			}
		}
		if len(c.jobs) > 0 {
			left := c.list(pending)
			return errors.Join(fmt.Errorf("%d jobs are left", len(c.jobs)), c.exactly(0, left, pending))
		}
		return c.exactly(0, c.list(gang.IsPlaceholder), pending)
	})
	c.awaitUsage("root", 0)
	c.awaitHeld(0)
	c.awaitAgreement()
}

func (c *chaos) endWhatRuns(job string, all bool) {
	rest := c.where(c.jobs[job], pending)
	if all || len(rest) == 0 {
		c.end(job)
		return
	}
	c.jobs[job] = c.where(c.jobs[job], bound)
	c.end(job)
	c.jobs[job] = rest
}

// expectLevel compares the shim and the core with ones that have seen no fault.
func (c *chaos) expectLevel() {
	freshCore := c.startCore()
	freshShim := c.startShim("--core", freshCore.address, c.api.flag)
	freshShim.awaitScheduling()
	eventually(c.t, func() error {
		return errors.Join(level("shim", c.shim.series, freshShim.series), level("core", c.seriesOf(c.core), c.seriesOf(freshCore)))
	})
}

// level goes by the collector's goal, which follows the live heap where the heap in use swings with garbage.
func level(program string, worn, fresh func(series string) int) error {
	const goroutines, heapGoal = "go_goroutines", "go_memstats_next_gc_bytes"
	if worn(goroutines) > fresh(goroutines)+10 || worn(heapGoal) > 2*fresh(heapGoal)+32<<20 {
		return fmt.Errorf("the %s has %d goroutines and a heap goal of %d bytes, and a fresh one %d and %d",
			program, worn(goroutines), worn(heapGoal), fresh(goroutines), fresh(heapGoal))
	}
	return nil
}

// seriesOf reads a core's gauges that have no labels.
func (c *chaos) seriesOf(core *core) func(string) int {
	return func(name string) int {
		metrics, err := core.query.GetMetrics(c.ctx, &allotv1.GetMetricsRequest{})
		check(c.t, err)
		families, err := merge.Families(metrics)
		check(c.t, err)
		for _, family := range families {
			if family.GetName() == name {
				return int(family.GetMetric()[0].GetGauge().GetValue())
			}
		}
		c.t.Fatalf("the core has no metric %s", name)
		return 0
	}
}
