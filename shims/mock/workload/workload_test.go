package workload

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/session"
	"github.com/allot-scheduler/allot/core/config"
)

func parse(t *testing.T, text string) *Workload {
	t.Helper()
	w, err := Parse("w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform(), cmp.AllowUnexported(session.Shape{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

const sample = `
templates:
  small: &small {cpu: 500m, memory: 1.5Gi}
nodes:
  - {name: gpu, count: 3, resources: {cpu: 8}, labels: {zone: [a, b], rack: 7}, taints: gpu=yes, join: 1m, leave: 1h}
jobs:
  - name: etl
    count: 4
    every: 30s
    queue: [root.a, root.b]
    groups: data
    priority: [1, 2]
    gang: {style: Hard, timeout: 2m}
    resources: *small
    tolerations: [gpu]
    tasks:
      - {name: driver, recreate: false}
      - {name: executor, pods: 5, minMembers: 2, afterDriver: 3s, runFor: 1m..2m, nodeSelector: {zone: a}, antiAffinity: {topologyKey: zone}}
`

func TestAFileDescribesNodesAndJobs(t *testing.T) {
	for name, text := range map[string]string{
		"clean":      sample,
		"Windows":    "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"quoted":     regexp.MustCompile(`: (\d\w*|false)([,}\n])`).ReplaceAllString(sample, `: "$1"$2`),
		"with marks": "---" + sample + "partition:\nreloads:\n---\n",
	} {
		t.Run(name, func(t *testing.T) { checkSample(t, parse(t, text)) })
	}
}

func checkSample(t *testing.T, w *Workload) {
	expect(t, len(w.Nodes), 3)
	expect(t, w.Nodes[2].Node, &allotv1.Node{
		Name: "gpu-3", Capacity: map[string]int64{"vcore": 8000}, Labels: map[string]string{HostLabel: "gpu-3", "zone": "a", "rack": "7"},
		Taints: []*allotv1.Taint{{Key: "gpu", Value: "yes", Effect: allotv1.TaintEffect_TAINT_EFFECT_NO_SCHEDULE}},
	})
	expect(t, []time.Duration{w.Nodes[2].Join, w.Nodes[2].Cordon, w.Nodes[2].Leave, w.Series[0].Every}, []time.Duration{time.Minute, Never, time.Hour, 30 * time.Second})

	size, tolerations := map[string]int64{"vcore": 500, "memory": 3 << 29}, []*allotv1.Toleration{{Key: "gpu", AnyValue: true}}
	want := &Job{ID: "etl-2", Queue: "root.b", Namespace: "default", User: "nobody", Groups: []string{"data"}, Gang: &Gang{Hard: true, Timeout: 2 * time.Minute}}
	want.Tasks = []*Task{
		{Name: "driver", Pods: 1, MinMembers: 1, Priority: 2, RunFor: Exactly(Never), Shape: newShape(size, &allotv1.Constraints{Tolerations: tolerations})},
		{
			Name: "executor", Pods: 5, MinMembers: 2, Priority: 2, RunFor: Range{time.Minute, 2 * time.Minute}, Later: true, Delay: 3 * time.Second, Recreate: true,
			Shape: newShape(size, &allotv1.Constraints{
				Tolerations: tolerations, NodeSelectors: onNodes(in("zone", "a")),
				AntiAffinity: []*allotv1.PodAffinityTerm{{Pods: podsOf(want), TopologyKey: "zone"}},
			}),
		},
	}
	w.Series[0].Job(0)
	expect(t, w.Series[0].Job(1), want)
}

func TestEachFaultHasItsLineAndCause(t *testing.T) {
	const cpu = "resources: {cpu: 1}"
	for text, want := range map[string]string{
		"":                                      "neither nodes nor jobs",
		"nodes:\n\t- a":                         "line 2: found character",
		"node: []":                              `line 1: unknown key "node" in the workload`,
		"nodes: {count: 2}":                     "line 1: expected a list here",
		"nodes:\n- count: -1":                   `line 2: "-1" is not a whole number`,
		"nodes:\n- name: a":                     "line 2: a node needs resources",
		"nodes:\n- resources:\n    memory: 4GB": `line 3: memory: "4GB" has the unknown suffix`,
		"nodes:\n- resources: {cpu: 1, vcore: 2}":                               "the same resource",
		"nodes:\n- taints: a:Never":                                             `line 2: "a:Never" is not key[=value][:effect]`,
		"nodes:\n- {" + cpu + "}\n- {" + cpu + "}":                              `line 3: there is a node named "node" already`,
		"nodes: [{count: 2000000, " + cpu + "}]":                                "at most 1000000 nodes",
		"nodes: [{" + cpu + "}]\n---\njobs: []":                                 "line 3: a second YAML document",
		"nodes: [{" + cpu + "}]\nqueues: [a]":                                   "line 2: queues must hold what a queues.yaml does",
		"jobs:\n- runFor: 30":                                                   `line 2: "30" is not a run time`,
		"jobs:\n- spread: {key: zone}":                                          `line 2: unknown key "key" in the spread`,
		"jobs:\n- {count: endless, " + cpu + "}":                                "line 2: an endless series needs every",
		"jobs:\n- {gang: {style: firm}, " + cpu + "}":                           `line 2: a gang's style is hard or soft, not "firm"`,
		"jobs:\n- {minMembers: 2, " + cpu + "}":                                 "line 2: minMembers is for a job with a gang",
		"jobs:\n- tasks:\n  - {afterDriver: 1s, " + cpu + "}":                   "line 3: afterDriver needs a driver",
		"jobs:\n- {name: a, count: 2, " + cpu + "}\n- {name: a-2, " + cpu + "}": `line 3: the name "a-2" clashes`,
		"jobs:\n- pods: x\n- at: y":                                             "line 2: \"x\" is not a whole number from 0 to 10000000\nw.yaml: line 3: \"y\" is not a time",
	} {
		if _, err := Parse("w.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add(demo)
	f.Fuzz(func(t *testing.T, text []byte) {
		w, err := Parse("w.yaml", text)
		if err != nil {
			return
		}
		for _, series := range w.Series {
			if job := series.Job(0); job.ID == "" || job.Tasks[0].Pods < 1 {
				t.Errorf("accepted the job %+v", job)
			}
		}
	})
}

func TestBuiltinsHaveTheirStatedSizesAndValidQueues(t *testing.T) {
	type size struct{ Nodes, Jobs, Asks, Shapes int }
	stated := map[string]size{
		"fill": {4000, 10, 50_000, 1}, "tenants": {5000, 5000, 50_000, 25}, "backlog": {2000, 1320, 16_000 + 50_000, 1},
		"policy": {5000, 5000, 50_000, 25}, "gangs": {5000, 5000, 50_000, 25}, "constrained": {20_000, 2000, 100_000, 2000},
		"reclaim": {1000, 2, 8500, 1},
	}
	for _, builtin := range Builtins {
		want, isStated := stated[builtin.Name]
		if !isStated {
			continue
		}
		w := builtin.Build(Scale{1, 1})
		if parsed, err := config.Parse([]byte(w.Queues[0].Text)); err != nil || len(parsed.Warnings) > 0 {
			t.Errorf("the queues of %s have faults or warnings: %v", builtin.Name, err)
		}
		got, shapes := size{Nodes: len(w.Nodes)}, map[session.Shape]bool{}
		for _, series := range w.Series {
			got.Jobs += series.Count
			for i := range series.Count {
				for _, task := range series.Job(i).Tasks {
					got.Asks, shapes[task.Shape.Shape] = got.Asks+task.Pods, true
				}
			}
		}
		if got.Shapes = len(shapes); got != want {
			t.Errorf("%s has %+v, and should have %+v", builtin.Name, got, want)
		}
	}
}

func loadTrace(t *testing.T, pods string) (*Workload, error) {
	trace := Trace{NodesFile: filepath.Join(t.TempDir(), "nodes.csv"), PodsFile: filepath.Join(t.TempDir(), "pods.csv"), NodeSort: "binpacking"}
	for path, text := range map[string]string{trace.NodesFile: "sn,cpu_milli,memory_mib,gpu,model\nn,64000,1024,2,T4\n", trace.PodsFile: pods} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return trace.Load()
}

const traceHeader = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time,scheduled_time\n"

func TestATraceBecomesAJobForEachPod(t *testing.T) {
	const pods = traceHeader + "a,500,2,2,250,T4|G2,1000,7000,1600\nb,1000,0,0,0,,1060,1090,\n"
	for _, text := range []string{pods, strings.ReplaceAll(pods, "\n", "\r"), "\ufeff" + strings.NewReplacer("\n", "\r\n\r\n", ",", ", ", "1600", "1600.0", "name", "Name").Replace(pods)} {
		w, err := loadTrace(t, text)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, w.Nodes[0].Capacity, map[string]int64{"vcore": 64_000, "memory": 1 << 30, gpuMilli: 2000})
		a, b := w.Series[0].Job(0).Tasks[0], w.Series[1].Job(0).Tasks[0]
		expect(t, a.Shape, newShape(map[string]int64{"vcore": 500, "memory": 2 << 20, gpuMilli: 500}, &allotv1.Constraints{NodeSelectors: onNodes(in(modelLabel, "T4", "G2"))}))
		expect(t, []time.Duration{w.Series[0].At, a.RunFor.Max, w.Series[1].At, b.RunFor.Max}, []time.Duration{0, 90 * time.Minute, time.Minute, 30 * time.Second})
		expect(t, w.TimeScale, 90)
	}
}

func TestABadTraceGetsItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		traceHeader:        "pods.csv has no rows",
		"name;cpu_milli\n": "line 1: the header has no column name",
		traceHeader + "a,1,1,0,0,,0,1,0\na,1,1,0,0,,0,1,0\n": `line 3: name "a" is there twice`,
		traceHeader + "a,12.000,1,0,0,,0,1,0\n":              `line 2: cpu_milli is "12.000"`,
		traceHeader + "a,12,000,1,0,0,,0,1,0\n":              "line 2: the row has 10 cells, and the header 9",
		traceHeader + "Total,1,1,0,0,,0,1,0\n":               "line 2: this looks like a row of totals",
		traceHeader + "a,1,1,0,0,,5,1,5\n":                   "line 2: deletion_time is before",
	} {
		if _, err := loadTrace(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/mock.md")
	if err != nil {
		t.Fatal(err)
	}
	w := parse(t, string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1]))
	if _, err := config.Parse([]byte(w.Queues[0].Text)); err != nil {
		t.Error(err)
	}
	for _, builtin := range Builtins {
		if !strings.Contains(string(manual), "`"+builtin.Name+"`") {
			t.Errorf("the manual does not describe %s", builtin.Name)
		}
	}
}
