package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func TestTheGoShimRunsCommandsInTurn(t *testing.T) {
	t.Parallel()
	core := servertest.Start(t, server.Options{})
	shim := testprocess.Start(t, testprocess.Program(t, "examples/local"), "-core", core.Addr, "-cores", "1",
		"sleep 0.2; echo one", "echo two", "echo three; exit 3")
	if shim.Wait().Success() || !strings.Contains(shim.Stderr(), "exit status 3") {
		t.Error("the failure of the last command was not reported")
	}
	if got := shim.Stdout(); got != "one\ntwo\nthree\n" {
		t.Errorf("on one core, the commands printed %q", got)
	}
}

// stallOnPlacement holds back all that a shim sends after the first placement, so that it
// cannot finish in its first session, however late the test cuts that.
type stallOnPlacement struct{ link chan *testprocess.Proxy }

func (s *stallOnPlacement) Slice(_ string, _ time.Duration, placements int) {
	if placements > 0 && len(s.link) > 0 {
		(<-s.link).Set(testprocess.Faults{StallRequests: true})
	}
}

func TestTheJavaScriptShimRunsEachTaskOnceAcrossAResync(t *testing.T) {
	t.Parallel()
	dependencies := t.TempDir()
	if err := os.CopyFS(dependencies, os.DirFS("javascript")); err != nil {
		t.Fatal(err)
	}
	install := exec.CommandContext(t.Context(), "npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = dependencies
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("this test needs Node.js and npm: %v\n%s", err, output)
	}

	stall := &stallOnPlacement{link: make(chan *testprocess.Proxy, 1)}
	core := servertest.Start(t, server.Options{Observer: stall})
	link := testprocess.NewProxy(t, core.Addr)
	stall.link <- link
	command := exec.CommandContext(t.Context(), "node", "javascript/shim.js", link.Addr(), "1000")
	command.Env = append(command.Environ(), "NODE_PATH="+filepath.Join(dependencies, "node_modules"))
	shim := testprocess.StartCommand(t, command)
	shim.Await("task-4 started")
	link.Cut()
	link.Set(testprocess.Faults{})
	if !shim.Wait().Success() {
		t.Fatal("the shim failed")
	}
	log := shim.Stdout()
	if strings.Count(log, "started") != 6 || strings.Index(log, "task-5 started") < strings.Index(log, "ended") {
		t.Errorf("want six tasks to start, the fifth only after one has ended; got:\n%s", log)
	}
	if partition, _ := core.Partition("default"); partition.Status().Counters.Sessions != 2 {
		t.Errorf("the core's counters are %+v", partition.Status().Counters)
	}
}

func TestTheExampleWorkloadPreemptsAndFinishes(t *testing.T) {
	t.Parallel()
	core := servertest.Start(t, server.Options{})
	// Slower than the file says, so that a busy core still preempts before the first pods end.
	shim := testprocess.Start(t, testprocess.Program(t, "cmd/allot"), "mock", "--core", core.Addr, "workloads/teams.yaml", "--time-scale", "200")
	shim.Await(`0 running, 0 waiting, 56 finished, \d+ evicted`)
}
