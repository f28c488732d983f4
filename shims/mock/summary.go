package mock

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/mock/workload"
)

// Counts are numbers of pods.
type Counts struct {
	Submitted int `json:"submitted"`
	// Placed counts from the start of the clock, and Background before it.
	Placed     int `json:"placed"`
	Background int `json:"background_placed"`
	Running    int `json:"running"`
	Waiting    int `json:"waiting"`
	Finished   int `json:"finished"`
	Evicted    int `json:"evicted"`
	// Lost pods went with their node.
	Lost int `json:"lost"`
	// Failed pods were in a hard gang that timed out.
	Failed int `json:"failed"`
	// Withdrawn pods were in a job that gave up waiting or lost its driver.
	Withdrawn int `json:"withdrawn"`
	Refused   int `json:"refused"`
	Notices   int `json:"notices"`
}

// Summary is the outcome of a run. Seconds and rates are by the clock; waits and use are in the workload's time.
type Summary struct {
	Workload  string  `json:"workload"`
	TimeScale float64 `json:"time_scale"`
	Nodes     int     `json:"nodes"`
	Counts
	// Seconds run from the first job sent to the last placement received, or add up the refills of a turnover.
	Seconds             float64 `json:"seconds"`
	PlacementsPerSecond float64 `json:"placements_per_second"`
	// AnsweredSeconds run on until the last pod has been placed or told why not.
	AnsweredSeconds float64 `json:"answered_seconds"`
	// SyncSeconds is what the latest snapshot took.
	SyncSeconds float64      `json:"sync_seconds"`
	Sessions    int          `json:"sessions"`
	Waits       Waits        `json:"wait_seconds"`
	Reasons     []Reason     `json:"waiting_reasons"`
	Queues      []QueueUsage `json:"queues"`
	// Faults are decisions that the mock's own books show to be wrong.
	Faults []string `json:"faults"`
}

// Waits are the seconds from a pod's creation to its placement.
type Waits struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// Reason is why some pods still wait, with the core's words for the oldest of them.
type Reason struct {
	Reason  string `json:"reason"`
	Pods    int    `json:"pods"`
	Example string `json:"example_pod"`
	Message string `json:"message"`
}

// QueueUsage is what the jobs of one queue got.
type QueueUsage struct {
	Name     string  `json:"name"`
	Placed   int     `json:"placed"`
	Running  int     `json:"running"`
	Waiting  int     `json:"waiting"`
	Evicted  int     `json:"evicted"`
	MeanWait float64 `json:"mean_wait_seconds"`
	// Use is what runs now, and Peak the most of each resource that ever did.
	Use  map[string]int64 `json:"use"`
	Peak map[string]int64 `json:"peak"`
	// Used is use multiplied by seconds.
	Used map[string]float64 `json:"resource_seconds"`
}

// Counts returns the numbers so far. It is cheap.
func (s *Simulation) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tally.Counts
}

// Summary returns the outcome so far.
func (s *Simulation) Summary() Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.tally
	summary := Summary{
		Workload: s.workload.Name, TimeScale: s.workload.TimeScale, Nodes: len(s.nodes), Counts: t.Counts,
		Seconds: t.lastPlacement.Sub(t.clock).Seconds(), AnsweredSeconds: t.lastAnswer.Sub(t.clock).Seconds(),
		SyncSeconds: s.link.syncTime.Seconds(), Sessions: s.link.sessions,
		Waits: Waits{
			Mean: s.seconds(t.waits.mean()), Max: s.seconds(t.waits.max),
			P50: s.seconds(t.waits.quantile(0.5)), P90: s.seconds(t.waits.quantile(0.9)), P99: s.seconds(t.waits.quantile(0.99)),
		},
		Reasons: s.reasons(), Queues: s.queueUsage(), Faults: append([]string{}, t.faults...),
	}
	switch {
	case t.clock.IsZero():
		summary.Background, summary.Placed, summary.Seconds, summary.AnsweredSeconds = t.Placed, 0, 0, 0
	case s.workload.Turnover != nil:
		summary.Seconds = s.turnover.busy.Seconds()
	}
	if summary.Seconds > 0 {
		summary.PlacementsPerSecond = float64(summary.Placed) / summary.Seconds
	}
	return summary
}

func (s *Simulation) seconds(byClock time.Duration) float64 {
	return byClock.Seconds() * s.workload.TimeScale
}

func (s *Simulation) reasons() []Reason {
	counts, oldest := map[allotv1.WaitReason]int{}, map[allotv1.WaitReason]*pod{}
	for p := range s.pods.all {
		if p.node == nil {
			kind := cmp.Or(p.why.GetReason(), allotv1.WaitReason_WAIT_REASON_TURN)
			counts[kind]++
			if o := oldest[kind]; o == nil || cmp.Or(p.created.Compare(o.created), int(p.serial-o.serial)) < 0 {
				oldest[kind] = p
			}
		}
	}
	reasons := []Reason{}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		name, p := strings.ToLower(strings.TrimPrefix(kind.String(), "WAIT_REASON_")), oldest[kind]
		reasons = append(reasons, Reason{name, counts[kind], p.name(), cmp.Or(p.why.GetMessage(), "waiting for its turn")})
	}
	slices.SortStableFunc(reasons, func(a, b Reason) int { return b.Pods - a.Pods })
	return reasons
}

func (s *Simulation) queueUsage() []QueueUsage {
	running, waiting, now := map[*queueTally]int{}, map[*queueTally]int{}, time.Now()
	for _, j := range s.jobs {
		for _, p := range j.pods {
			if p.node == nil {
				waiting[j.queue]++
			} else {
				running[j.queue]++
			}
		}
	}
	queues := []QueueUsage{}
	for _, name := range slices.Sorted(maps.Keys(s.tally.queues)) {
		q := s.tally.queues[name]
		if len(q.peak)+waiting[q] == 0 {
			continue
		}
		q.integrate(now)
		usage := QueueUsage{
			Name: cmp.Or(name, "(none yet)"), Placed: q.Placed, Running: running[q], Waiting: waiting[q], Evicted: q.Evicted,
			MeanWait: s.seconds(q.waited) / float64(max(1, q.Placed)), Use: asMap(q.use), Peak: asMap(q.peak), Used: map[string]float64{},
		}
		for i, use := range q.use {
			usage.Used[use.Name] = q.used[i] * s.workload.TimeScale
		}
		queues = append(queues, usage)
	}
	return queues
}

func asMap(amounts []workload.Amount) map[string]int64 {
	byName := map[string]int64{}
	for _, a := range amounts {
		if a.Value != 0 {
			byName[a.Name] = a.Value
		}
	}
	return byName
}
