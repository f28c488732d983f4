package process

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/mock"
)

// burst asks for more than one queue may have, at a rate of binds that leaves time to interfere.
const burst = `
bindsPerSecond: %d
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues: [{name: capped, resources: {max: {vcore: 250}}}, {name: open}]
nodes: [{count: 50, resources: {cpu: 16, pods: 110}}]
jobs: [{count: 80, queue: [root.capped, root.open], pods: 10, resources: {cpu: 1, pods: 1}}]
`

// burstPlaced is how many pods of burst can run.
const burstPlaced = 650

// pauseMidBurst returns a core that has placed a part of the burst, and its shim, which is paused.
// If the burst is over before a busy machine lets the test look, it tries a slower one.
func pauseMidBurst(t *testing.T, standbys ...string) (*core, *testprocess.Process) {
	t.Helper()
	for rate := 600; ; rate /= 2 {
		c := startCore(t)
		shim := startMock(t, strings.Join(append([]string{c.grpc}, standbys...), ","), "--stay", writeFile(t, "burst.yaml", fmt.Sprintf(burst, rate)))
		eventually(t, func() error {
			root, err := c.root()
			if err == nil && root.Allocated["pods"] < 150 {
				err = errors.New("the burst has not begun")
			}
			return err
		})
		shim.Pause()
		if root, err := c.root(); err == nil && root.Allocated["pods"] < burstPlaced {
			return c, shim
		}
		shim.Kill()
		c.Kill()
	}
}

func checkBurst(t *testing.T, c *core, shim *testprocess.Process) mock.Summary {
	t.Helper()
	summary := summaryOf(t, shim)
	if summary.Placed != burstPlaced || summary.Running != burstPlaced || len(summary.Reasons) != 1 || summary.Reasons[0].Reason != "queue_quota" {
		t.Errorf("want 650 pods placed once and 150 over quota; got %v and %+v", summary.Counts, summary.Reasons)
	}
	eventually(t, func() error { return c.agreesWith(summary) })
	return summary
}

func TestABurstSurvivesTheCoreBeingKilled(t *testing.T) {
	t.Parallel()
	c, shim := pauseMidBurst(t)
	c.crash()
	shim.Resume()
	if summary := checkBurst(t, c, shim); summary.Sessions < 2 {
		t.Errorf("the shim had %d sessions", summary.Sessions)
	}
}

func TestAKilledShimLeavesNothingBehindForTheNext(t *testing.T) {
	t.Parallel()
	c, shim := pauseMidBurst(t)
	shim.Kill()
	checkBurst(t, c, shim.Again())
}

func TestABurstMovesToTheStandbyWhenTheCoreFreezes(t *testing.T) {
	t.Parallel()
	standby := startCore(t)
	link := testprocess.NewProxy(t, standby.grpc)
	link.Set(testprocess.Faults{Down: true}) // Or a slow machine could begin with the standby.
	active, shim := pauseMidBurst(t, link.Addr())
	active.Pause()
	link.Set(testprocess.Faults{})
	shim.Resume()
	checkBurst(t, standby, shim)
}

func TestASecondMockTakesOverAndTheFirstSaysSo(t *testing.T) {
	t.Parallel()
	c := startCore(t)
	first := startMock(t, c.grpc, "--stay", "--scale", "0.002", "tenants")
	summaryOf(t, first)
	second := first.Again()
	if first.Wait().Success() || !strings.Contains(first.Stderr(), "took over partition default") {
		t.Errorf("the first mock ended with:\n%s", first.Stderr())
	}
	if err := c.agreesWith(summaryOf(t, second)); err != nil {
		t.Error(err)
	}
	if state := second.Stop(); !state.Success() {
		t.Errorf("a mock that was asked to stop ended with %v", state)
	}
}
