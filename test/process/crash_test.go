package process

import (
	"errors"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/mock"
)

// burst asks for more than one queue may have, at a rate of binds that leaves time to interfere.
const burst = `
bindsPerSecond: 600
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

// awaitMidBurst returns once the core has placed a part of the burst.
func awaitMidBurst(t *testing.T, c *core) {
	t.Helper()
	eventually(t, func() error {
		root, err := c.root()
		if err == nil && root.Allocated["pods"] < 150 {
			err = errors.New("the burst has not begun")
		}
		return err
	})
}

func checkBurst(t *testing.T, c *core, shim *testprocess.Process) mock.Summary {
	t.Helper()
	summary := summaryOf(t, shim)
	if summary.Placed != 650 || summary.Running != 650 || len(summary.Reasons) != 1 || summary.Reasons[0].Reason != "queue_quota" {
		t.Errorf("want 650 pods placed once and 150 over quota; got %v and %+v", summary.Counts, summary.Reasons)
	}
	if err := c.agreesWith(summary); err != nil {
		t.Error(err)
	}
	return summary
}

func TestABurstSurvivesTheCoreBeingKilled(t *testing.T) {
	t.Parallel()
	c := startCore(t)
	shim := startMock(t, c.grpc, "--stay", writeFile(t, "burst.yaml", burst))
	awaitMidBurst(t, c)
	c.crash()
	if summary := checkBurst(t, c, shim); summary.Sessions < 2 {
		t.Error("the burst was over before the core was killed")
	}
}

func TestAKilledShimLeavesNothingBehindForTheNext(t *testing.T) {
	t.Parallel()
	c := startCore(t)
	shim := startMock(t, c.grpc, "--stay", writeFile(t, "burst.yaml", burst))
	awaitMidBurst(t, c)
	shim.Kill()
	checkBurst(t, c, shim.Again())
}

func TestABurstMovesToTheStandbyWhenTheCoreFreezes(t *testing.T) {
	t.Parallel()
	active, standby := startCore(t), startCore(t)
	shim := startMock(t, active.grpc+","+standby.grpc, "--stay", writeFile(t, "burst.yaml", burst))
	awaitMidBurst(t, active)
	active.Pause()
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
