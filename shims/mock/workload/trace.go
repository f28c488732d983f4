package workload

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
)

// Trace names the two files of a trace in the format of the Alibaba Cluster Trace
// Program's cluster-trace-gpu-v2023.
type Trace struct {
	NodesFile, PodsFile string
	// AtOnce submits every pod at the start, and ends none.
	AtOnce bool
	// NodeSort is the partition's node sort policy.
	NodeSort string
}

const (
	gpuMilli   = "gpu-milli"
	modelLabel = "gpu-model"
	// replayTime is about how long a trace takes by the clock, unless told otherwise.
	replayTime = time.Minute

	// These bounds keep every product and sum of a trace's numbers within int64.
	maxTraceAmount  = 1 << 29
	maxTraceGPUs    = 1 << 16
	maxTraceSeconds = 1 << 32
)

// Load reads the trace. Each pod is a job of its own, and all share one queue.
func (t Trace) Load() (*Workload, error) {
	w := &Workload{Name: filepath.Base(t.PodsFile), Queues: queuesUnderRoot(fmt.Sprintf("nodesortpolicy: {type: %q}", t.NodeSort), "{name: trace}")}
	nodesErr := readTable(t.NodesFile, []string{"sn", "cpu_milli", "memory_mib", "gpu", "model"}, func(r *record) {
		resources := traceSize(r)
		resources[gpuMilli] = r.number("gpu", maxTraceGPUs) * 1000
		labels := map[string]string{}
		if model := r.text("model"); model != "" {
			labels[modelLabel] = model
		}
		w.Nodes = append(w.Nodes, newNode(r.name("sn"), resources, labels))
	})
	columns := []string{"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec"}
	if !t.AtOnce {
		columns = append(columns, "creation_time", "deletion_time", "scheduled_time")
	}
	first, last := Never, time.Duration(0)
	podsErr := readTable(t.PodsFile, columns, func(r *record) {
		task := &Task{Name: "pod", Pods: 1, Shape: traceShape(r), RunFor: Exactly(Never)}
		job := &Job{ID: r.name("name"), Queue: "root.trace", Namespace: "trace", User: "trace", Tasks: []*Task{task}}
		series := Series{Count: 1, Job: func(int) *Job { return job }}
		if !t.AtOnce {
			series.At, task.RunFor = traceTimes(r)
			first, last = min(first, series.At), max(last, series.At)
			if task.RunFor.Max != Never {
				last = max(last, series.At+task.RunFor.Max)
			}
		}
		w.Series = append(w.Series, series)
	})
	w.TimeScale = 1
	if !t.AtOnce {
		w.TimeScale = float64(max(1, (last-first)/replayTime))
		for i := range w.Series {
			w.Series[i].At -= first
		}
	}
	return w, errors.Join(nodesErr, podsErr)
}

func traceSize(r *record) map[string]int64 {
	return map[string]int64{
		quantity.VCore:  r.number("cpu_milli", maxTraceAmount),
		quantity.Memory: r.number("memory_mib", maxTraceAmount) << 20,
	}
}

func traceShape(r *record) *Shape {
	resources := traceSize(r)
	if need := r.number("num_gpu", maxTraceGPUs) * r.number("gpu_milli", maxTraceGPUs); need > 0 {
		resources[gpuMilli] = need
	}
	if resources[quantity.VCore]+resources[quantity.Memory]+resources[gpuMilli] == 0 {
		r.fail("the pod asks for nothing")
	}
	var rules *allotv1.Constraints
	if models := r.text("gpu_spec"); models != "" {
		rules = &allotv1.Constraints{NodeSelectors: onNodes(in(modelLabel, strings.Split(models, "|")...))}
	}
	return newShape(resources, rules)
}

// traceTimes returns when a pod came and how long it ran. One that never ran gets the time that it waited.
func traceTimes(r *record) (arrival time.Duration, runFor Range) {
	seconds := func(column string) time.Duration {
		return time.Duration(r.number(column, maxTraceSeconds)) * time.Second
	}
	arrival = seconds("creation_time")
	if r.text("deletion_time") == "" {
		return arrival, Exactly(Never)
	}
	start := arrival
	if r.text("scheduled_time") != "" {
		start = seconds("scheduled_time")
	}
	ran := seconds("deletion_time") - start
	if ran < 0 {
		r.fail("deletion_time is before the pod's start")
	}
	return arrival, Exactly(ran)
}
