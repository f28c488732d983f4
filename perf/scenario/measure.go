package scenario

import (
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/perf/bench"
)

// seconds rounds to the millisecond.
func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }

// moments are sorted times.
type moments []time.Duration

func momentsOf(pods []bench.Pod, stage bench.Stage) moments {
	var all moments
	for i := range pods {
		if pods[i].Reached(stage) {
			all = append(all, pods[i].At[stage])
		}
	}
	slices.Sort(all)
	return all
}

// until counts those at or before t.
func (m moments) until(t time.Duration) int {
	n, _ := slices.BinarySearch(m, t+1)
	return n
}

func (m moments) last() time.Duration {
	if len(m) == 0 {
		return 0
	}
	return m[len(m)-1]
}

// rate is how many come in a second, from the first to the last.
func (m moments) rate() float64 {
	if len(m) < 2 || m.last() == m[0] {
		return 0
	}
	return tenths(float64(len(m)-1) / (m.last() - m[0]).Seconds())
}

// peak is the most in any one second.
func (m moments) peak() int {
	var most int
	for i, t := range m {
		most = max(most, m.until(t+time.Second-1)-i)
	}
	return most
}

// Spread sums up how long pods took, in seconds.
type Spread struct {
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
	Max    float64 `json:"max"`
}

func spreadOf(pods []bench.Pod, from, to bench.Stage) Spread {
	var all []time.Duration
	var sum time.Duration
	for i := range pods {
		if pod := &pods[i]; pod.Reached(to) {
			all, sum = append(all, pod.At[to]-pod.At[from]), sum+pod.At[to]-pod.At[from]
		}
	}
	if len(all) == 0 {
		return Spread{}
	}
	slices.Sort(all)
	rank := func(percent int) float64 { return seconds(all[(len(all)*percent+99)/100-1]) }
	return Spread{Mean: seconds(sum / time.Duration(len(all))), Median: rank(50), P99: rank(99), Max: rank(100)}
}

// timeline is the times at which a series is sampled: whole milliseconds, evenly spaced, from 0 to the end.
func timeline(end time.Duration) (times []time.Duration, inSeconds []float64) {
	const samples = 200
	end = end.Truncate(time.Millisecond) + time.Millisecond
	step := (end / samples).Truncate(time.Millisecond) + time.Millisecond
	for t := time.Duration(0); t < end+step; t += step {
		times, inSeconds = append(times, min(t, end)), append(inSeconds, seconds(min(t, end)))
	}
	return times, inSeconds
}

func (m moments) sampled(times []time.Duration) []int {
	counts := make([]int, len(times))
	for i, t := range times {
		counts[i] = m.until(t)
	}
	return counts
}
