package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// watchFor sends the time at which each pod of the race is first seen in a state, from now on.
func (r *race) watchFor(state func(*corev1.Pod) bool) <-chan time.Time {
	pods := r.Client.CoreV1().Pods(r.name)
	now, err := pods.List(r.ctx, metav1.ListOptions{Limit: 1})
	check(r.b, err)
	// The API server closes a watch that falls behind for a moment.
	watch, err := watchtools.NewRetryWatcherWithContext(r.ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	check(r.b, err)
	times := make(chan time.Time, len(r.pods))
	go func() {
		defer close(times)
		seen := map[types.UID]bool{}
		for event := range watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && state(pod) && !seen[pod.UID] {
				seen[pod.UID] = true
				times <- time.Now()
			}
		}
	}()
	return times
}

func (r *race) next(times <-chan time.Time) time.Time {
	select {
	case at, open := <-times:
		if open {
			return at
		}
	case <-time.After(patience):
	}
	r.b.Fatal("no further pod has come to the state")
	return time.Time{}
}

// measurement follows one contender from before its first bind.
type measurement struct {
	*race
	binds        <-chan time.Time
	writesBefore float64
	// serverBefore is the CPU time of etcd and the API server.
	serverBefore float64
}

func (r *race) beginMeasuring() *measurement {
	m := &measurement{race: r, writesBefore: r.writes(), binds: r.watchFor(bound)}
	m.serverBefore, _ = r.usage(r.PIDs())
	return m
}

var writeSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(pods|events)".*subresource="(\w*)",verb="(POST|PUT|PATCH|DELETE|APPLY)".*\} (\S+)$`)

// writes is the API server's own count of requests that change pods or events, but for the creation of pods.
func (r *race) writes() (sum float64) {
	page, err := r.Client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(r.ctx)
	check(r.b, err)
	for _, series := range writeSeries.FindAllStringSubmatch(string(page), -1) {
		count, err := strconv.ParseFloat(series[4], 64)
		check(r.b, err)
		if series[1] != "pods" || series[2] != "" || series[3] != "POST" {
			sum += count
		}
	}
	return sum
}

// usage returns the CPU time and the peak memory of processes, since their start.
func (r *race) usage(pids []int) (seconds, bytes float64) {
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		check(r.b, err)
		stat, err := process.Stat()
		check(r.b, err)
		status, err := process.NewStatus()
		check(r.b, err)
		seconds, bytes = seconds+stat.CPUTime(), bytes+float64(status.VmHWM)
	}
	return seconds, bytes
}

// finish waits for the last bind, reports, and returns the binds per second. The figures
// that end in -with-events count on until Allot's events have followed.
func (m *measurement) finish(pids []int, rivals map[string]float64) float64 {
	b, pods := m.b, float64(len(m.pods))
	first := m.next(m.binds)
	last := first
	for range len(m.pods) - 1 {
		last = m.next(m.binds)
	}
	seconds, memory := m.usage(pids)
	server, _ := m.usage(m.PIDs())
	rate := (pods - 1) / last.Sub(first).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(pods, "pods")
	b.ReportMetric(float64(len(m.nodes)), "nodes")
	b.ReportMetric(rate, "binds/s")
	b.ReportMetric((server-m.serverBefore)/pods*1e6, "server-cpu-µs/pod")
	for rival, theirs := range rivals {
		b.ReportMetric(rate/theirs, "x-"+rival)
	}
	b.ReportMetric((m.writes()-m.writesBefore)/pods, "writes/pod")
	if pids != nil {
		b.ReportMetric(seconds/pods*1e6, "cpu-µs/pod")
		b.ReportMetric(memory/(1<<20), "peak-MiB")
	}
	if m.shim != nil {
		m.awaitEvents()
		b.ReportMetric(pods/time.Since(first).Seconds(), "binds/s-with-events")
		seconds, _ = m.usage(pids)
		b.ReportMetric(seconds/pods*1e6, "cpu-µs/pod-with-events")
		b.ReportMetric((m.writes()-m.writesBefore)/pods, "writes/pod-with-events")
		b.ReportMetric(float64(m.shim.metric("events_dropped_total")), "dropped-events")
		b.ReportMetric(float64(m.shim.writes("placeholder")), "placeholder-writes")
	}
	return rate
}

func (m *measurement) awaitEvents() {
	eventually(m.b, func() error {
		time.Sleep(200 * time.Millisecond) // Reading the metrics takes the shim's time.
		if done := m.shim.writes("event") + m.shim.metric("events_dropped_total"); done < len(m.pods) {
			return fmt.Errorf("the events have stopped at %d of %d", done, len(m.pods))
		}
		return nil
	})
}

func reportTimes(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(times)), "samples")
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1e3, "worst-ms")
}
