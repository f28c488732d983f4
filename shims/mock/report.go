package mock

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/allot-scheduler/allot/api/quantity"
)

// maxQueueRows keeps the summary on one screen.
const maxQueueRows = 15

// english groups the digits of large numbers.
var english = message.NewPrinter(language.English)

// String says how many pods are in each state that has any.
func (c Counts) String() string {
	parts := []string{english.Sprintf("%d placed, %d running, %d waiting", c.Placed, c.Running, c.Waiting)}
	for _, state := range []struct {
		pods int
		name string
	}{
		{c.Finished, "finished"}, {c.Evicted, "evicted"}, {c.Lost, "lost with a node"}, {c.Failed, "failed with a gang"},
		{c.Withdrawn, "withdrawn"}, {c.Refused, "refused"}, {c.Background, "placed beforehand"},
	} {
		if state.pods > 0 {
			parts = append(parts, english.Sprintf("%d %s", state.pods, state.name))
		}
	}
	return strings.Join(parts, ", ")
}

// Print writes the summary for people.
func (s Summary) Print(out io.Writer) error {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(english.Sprintf(format, args...) + "\n") }
	line("Workload\t%s, on %d nodes", s.Workload, s.Nodes)
	line("Pods\t%s", s.Counts)
	line("Speed\t%.0f placements per second, over %s", s.PlacementsPerSecond, brief(s.Seconds))
	scale := ""
	if s.TimeScale != 1 {
		scale = english.Sprintf(" (in the workload's time, %v times the clock's)", s.TimeScale)
	}
	line("Waits\tmean %s, median %s, 99th percentile %s, longest %s%s", brief(s.Waits.Mean), brief(s.Waits.P50), brief(s.Waits.P99), brief(s.Waits.Max), scale)
	if len(s.Reasons) > 0 {
		line("\nWAITING\tREASON\tFOR EXAMPLE")
	}
	for _, r := range s.Reasons {
		line("%d\t%s\t%s: %s", r.Pods, r.Reason, r.Example, r.Message)
	}
	if len(s.Queues) > 0 {
		line("\nQUEUE\tPLACED\tRUNNING\tWAITING\tEVICTED\tMEAN WAIT\tCORE-HOURS\tPEAK USE")
	}
	for _, q := range busiest(s.Queues) {
		line("%s\t%d\t%d\t%d\t%d\t%s\t%.2f\t%s", q.Name, q.Placed, q.Running, q.Waiting, q.Evicted, brief(q.MeanWait),
			q.Used[quantity.VCore]/1000/time.Hour.Seconds(), quantity.FormatAll(q.Peak))
	}
	if more := len(s.Queues) - maxQueueRows; more > 0 {
		line("and %d smaller queues, which --json lists", more)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprint(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// busiest returns the queues with the most pods, in the order of their names.
func busiest(queues []QueueUsage) []QueueUsage {
	queues = slices.Clone(queues)
	slices.SortStableFunc(queues, func(a, b QueueUsage) int { return b.Placed + b.Waiting - a.Placed - a.Waiting })
	queues = queues[:min(len(queues), maxQueueRows)]
	slices.SortFunc(queues, func(a, b QueueUsage) int { return strings.Compare(a.Name, b.Name) })
	return queues
}

// brief writes seconds with about three digits.
func brief(seconds float64) string {
	d := time.Duration(min(seconds, float64(math.MaxInt32)) * float64(time.Second))
	unit := time.Microsecond
	for unit*1000 <= d && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
