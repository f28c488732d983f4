package process

import (
	"errors"
	"regexp"
	"strings"
	"testing"
)

const badQueues = `partitions:
  - name: default
    queues:
      - name: root
        queues:
          - name: a
            resources: {max: {vcore: many}}
`

func TestBadInputGetsItsLineAndCause(t *testing.T) {
	t.Parallel()
	c := startCore(t)
	const node = "nodes: [{resources: {cpu: 1}}]\n"
	indented := "  " + strings.ReplaceAll(badQueues, "\n", "\n  ")
	mock := func(args ...string) []string { return append([]string{"mock", "--core", c.grpc}, args...) }
	for _, bad := range []struct {
		args []string
		want string
	}{
		{[]string{"core", "--listen", "127.0.0.1:0", "--http", "", "--config", writeFile(t, "q.yaml", badQueues)}, `(?s)q\.yaml.*line 7.*"many"`},
		{mock(writeFile(t, "w.yaml", node+"jobs: [{pod: 3}]")), `w\.yaml: line 2: unknown key "pod" in the job`},
		{mock(writeFile(t, "w.yaml", node+"\n# a comment\nqueues:\n\n"+indented)), `w\.yaml: line 12.*"many"`},
		{mock(writeFile(t, "w.yaml", node+"queues: |\n"+indented)), `w\.yaml: line 9.*"many"`},
		{mock(writeFile(t, "w.yaml", node+"jobs: [{resources: {memory: 7Ei}}]")), `the core rejected shape.*memory`},
		{mock("tenant"), `tenant is neither a file nor one of fill, tenants`},
		{mock("pods.csv"), `--nodes NODES\.csv`},
		{mock("--scale", "0", "fill"), `give a factor above 0`},
	} {
		p := allot(t, bad.args...)
		if p.Wait().ExitCode() != 1 || !regexp.MustCompile(bad.want).MatchString(p.Stderr()) {
			t.Errorf("%s should fail with %s, and wrote:\n%s", p, bad.want, p.Stderr())
		}
	}
}

func TestATraceIsPlacedOrExplained(t *testing.T) {
	t.Parallel()
	nodes := writeFile(t, "nodes.csv", "sn,cpu_milli,memory_mib,gpu,model\nplain,8000,1024,0,\nt4,8000,1024,1,T4\n")
	pods := writeFile(t, "pods.csv", `name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time,scheduled_time
first,1000,0,1,600,T4|A10,100,200,100
second,1000,128,1,600,,150,160,
`)
	c := startCore(t)
	p := allot(t, "mock", "--core", c.grpc, "--nodes", nodes, "--at-once", pods)
	want := regexp.MustCompile(`(?s)1 placed, 1 running, 1 waiting.*placements per second.*second-pod-0: .*gpu-milli.*root\.trace`)
	if !p.Wait().Success() || !want.MatchString(p.Stdout()) {
		t.Errorf("at once, the summary is:\n%s", p.Stdout())
	}
	if summary := summaryOf(t, startMock(t, c.grpc, "--nodes", nodes, "--time-scale", "500", pods)); summary.Finished != 2 {
		t.Errorf("in time, the outcome is %v", summary.Counts)
	}
}

func TestTheDemoPrintsAnAddressWithABusyCluster(t *testing.T) {
	t.Parallel()
	demo := allot(t, "demo", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	c := &core{tb: t, http: demo.Await(`Web UI +http://(\S+)\n`)[1]}
	eventually(t, func() error {
		root, err := c.root()
		if err == nil && (root.Allocated["nvidia.com/gpu"] == 0 || root.Pending["pods"] == 0) {
			err = errors.New("no GPU is in use, or no pod waits")
		}
		return err
	})
	if state := demo.Stop(); !state.Success() || strings.Contains(demo.Stderr(), "WARN") {
		t.Errorf("the demo ended with %v:\n%s", state, demo.Stderr())
	}
}
