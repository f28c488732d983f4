package main

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/perf/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// perf runs the command with a configuration, and returns the directory of its results.
func perf(ctx context.Context, t *testing.T, configuration string, args ...string) (string, error) {
	dir := t.TempDir()
	file := filepath.Join(dir, "conf.yaml")
	if err := os.WriteFile(file, []byte(configuration), 0o600); err != nil {
		return "", err
	}
	command := rootCommand()
	command.SetArgs(withOurFlags(append(args, "-config", file, "-logLevel=1", "--output", dir)))
	command.SetOut(t.Output())
	command.SetErr(t.Output())
	return dir, command.ExecuteContext(ctx)
}

func read(t *testing.T, dir, name string) []byte {
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return content
}

func results(t *testing.T, dir string) (r report.Report) {
	must(t, json.Unmarshal(read(t, dir, "results.json"), &r))
	return r
}

func TestALocalRunComparesBothSchedulersInEveryScenario(t *testing.T) {
	programs := t.TempDir()
	for _, name := range []string{"allot", "allot-k8s"} {
		must(t, os.Symlink(testprocess.Program(t, "cmd/"+name), filepath.Join(programs, name)))
	}
	t.Setenv("PATH", programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	dir, err := perf(t.Context(), t, `
common: {maxwaitseconds: 180}
scenarios:
  throughput:
    cases:
      - {description: "<script>", backlog: true, requestConfigs: [{numPods: 10, repeat: 3, separateApplications: true}]}
      # So many that the cluster is renewed. If they stayed, no node would end at 80% in the next case.
      - {schedulerName: allot, requestConfigs: [{numPods: 2000, requestResources: {cpu: 100m}}]}
  node_fairness: {}
  e2e_perf: {showNumOfLastTasks: 2}
  queue_fairness: {cases: [{numNodes: 2, podSeconds: 0.5, durationSeconds: 1, queues: [{name: root.a}, {name: root.b, weight: 3}]}]}
`, "--local", "--nodes=20")
	must(t, err)

	cases := results(t, dir).Cases
	if len(cases) != 5 || cases[1].Runs[0].Throughput.Scheduled != 2000 {
		t.Fatalf("got the cases %+v", cases)
	}
	for i, scheduler := range []string{"allot", "default-scheduler"} {
		if r := cases[0].Runs[i]; r.Scheduler != scheduler || r.Throughput.Scheduled != 30 {
			t.Errorf("throughput under %s: %+v", r.Scheduler, r.Throughput)
		}
		if r := cases[2].Runs[i].NodeFairness; r.Pods != 100 || r.LeastUsed > 80 || r.MostUsed < 80 {
			t.Errorf("node fairness under %s: %+v", scheduler, r)
		}
		if r := cases[3].Runs[i].E2E; r.Total.Pods != 40 || len(r.Slowest) != 2 {
			t.Errorf("e2e under %s: %+v", scheduler, r)
		}
		if r := cases[4].Runs[i].QueueFairness; r.Capacity != 20 || r.Queues[1].Fair[0] != 75 {
			t.Errorf("queue fairness under %s: %+v", scheduler, r)
		}
	}
	charts, err := filepath.Glob(filepath.Join(dir, "*.svg"))
	must(t, err)
	for _, chart := range charts {
		must(t, xml.Unmarshal(read(t, chart, ""), new(struct{})))
	}
	page := string(read(t, dir, "report.html"))
	if len(charts) != 7 || strings.Count(page, "<img ") != 7 || !strings.Contains(page, "&lt;script&gt;") {
		t.Errorf("the charts are %v, and the page begins %.2000s", charts, page)
	}
}

func TestOnAUsersClusterItLeavesNothingAndTouchesNothing(t *testing.T) {
	ctx := t.Context()
	cp, err := controlplane.Start(ctx, controlplane.Options{})
	must(t, err)
	defer cp.Stop()
	_, err = cp.StartControllerManager(ctx, "namespace")
	must(t, err)
	lookalike := objects.Pod("default", "trial1-0", "absent", "1", "", "allot-perf-trial=1")
	must(t, objects.CreateNodes(ctx, cp.Client, objects.Node("n", "4", "4Gi")))
	must(t, objects.CreatePods(ctx, cp.Client, lookalike))
	pods := func() []corev1.Pod {
		list, err := cp.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		must(t, err)
		return list.Items
	}
	until := func(holds func() bool) {
		t.Helper()
		must(t, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }))
	}
	args := []string{"throughput", "--schedulers=absent", "--kubeconfig", cp.Kubeconfig}

	dir, err := perf(ctx, t, "common: {namespace: default, maxwaitseconds: 1}", args...)
	fails(t, err, "1 of the runs failed")
	if why := results(t, dir).Cases[0].Runs[0].Error; !strings.Contains(why, "10 pods did not reach PodScheduled") {
		t.Errorf("the run failed with %q", why)
	}

	running, interrupt := context.WithCancel(ctx)
	defer interrupt()
	ended := make(chan error)
	go func() {
		_, err := perf(running, t, "common: {namespace: default}", args...)
		ended <- err
	}()
	until(func() bool { return len(pods()) > 5 })
	interrupt()
	fails(t, <-ended, "interrupted")

	until(func() bool {
		namespaces, err := cp.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
		must(t, err)
		return !slices.ContainsFunc(namespaces.Items, func(n corev1.Namespace) bool { return strings.Contains(n.Name, "perf") })
	})
	if left := pods(); len(left) != 1 || left[0].ResourceVersion != lookalike.ResourceVersion {
		t.Errorf("the pods left are %v", left)
	}
}

func TestWhatCannotRunIsRefusedBeforeAnythingStarts(t *testing.T) {
	for want, args := range map[string][]string{
		"no scenario":              {"speed", "--local"},
		"cannot run the scheduler": {"--local", "--schedulers=yunikorn"},
		"need --local":             {"--nodes=5", "--kubeconfig=absent"},
		"backlog needs --local":    {"--kubeconfig=absent"},
	} {
		_, err := perf(t.Context(), t, "scenarios: {throughput: {cases: [{backlog: true, requestConfigs: [{numPods: 1}]}]}}", args...)
		fails(t, err, want)
	}
}
