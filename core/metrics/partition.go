package metrics

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/reader"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/server"
)

func (s *scrape) addSession(partition string, state server.Status, checks []*allotv1.HealthCheck) {
	counters := &state.Counters
	s.add(sessionConnected, oneIf(state.Connected), partition)
	s.add(sessionSynced, oneIf(state.Connected && state.Synced), partition)
	s.add(sessionEpoch, float64(state.Epoch), partition)
	s.add(sessions, float64(counters.Sessions), partition)
	s.add(updates, float64(counters.Updates), partition)
	s.add(rejections, float64(counters.Rejections), partition)
	s.add(attempts, float64(counters.Rejections), "error")
	s.add(droppedNotices, float64(counters.DroppedNotices), partition)
	s.add(reloads, float64(counters.Reloads), partition, "applied")
	s.add(reloads, float64(counters.RefusedReloads), partition, "refused")
	s.add(readTime, counters.ReadTime.Seconds(), partition)
	for _, check := range checks {
		s.add(healthChecks, oneIf(!check.GetSucceeded()), check.GetName(), partition)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// addEngine adds all of the engine's state or, if it fails, none.
func (s *scrape) addEngine(ctx context.Context, p *server.Partition) error {
	var totals engine.PartitionView
	if err := p.Read(ctx, func(e *engine.Engine, _ *event.Ring) { totals = e.ViewPartition() }); err != nil {
		return err
	}
	var usage nodesByUse
	if err := reader.Batches(ctx, p, (*engine.Engine).ViewLoads, usage.add); err != nil {
		return err
	}
	waits := waitsByQueue{}
	if err := reader.Batches(ctx, p, (*engine.Engine).ViewWaits, waits.add); err != nil {
		return err
	}
	queues, names, err := reader.All(ctx, p, func(e *engine.Engine) iter.Seq[*engine.QueueView] { return e.ViewQueues(placement.Root) })
	if err != nil {
		return err
	}
	s.addTotals(p.Name(), &totals)
	s.addLoads(usage, names)
	s.addWaits(p.Name(), waits)
	engine.SumUp(queues)
	for _, q := range queues {
		s.addQueueAmounts(p.Name(), q, names)
		s.addQueueCounts(p.Name(), q)
	}
	return nil
}

func stateLabel(state engine.State) string { return stateLabels[state] }

var stateLabels = func() (labels [len(engine.StateCounts{})]string) {
	for state := range labels {
		labels[state] = strings.ToLower(engine.State(state).String())
	}
	return labels
}()

func (s *scrape) addTotals(partition string, totals *engine.PartitionView) {
	counts := &totals.Counts
	s.add(attempts, float64(counts.Placed), "allocated")
	s.add(attempts, float64(counts.Released), "released")
	s.add(attempts, float64(counts.Refused), "rejected")
	for _, state := range []engine.State{engine.Submitted, engine.Accepted, engine.Rejected} {
		s.add(submissions, float64(counts.Entered[state]), stateLabel(state))
	}
	for _, state := range []engine.State{engine.Running, engine.Resuming, engine.Failing, engine.Completing} {
		s.add(applications, float64(totals.Live[state]), stateLabel(state))
	}
	for _, state := range []engine.State{engine.Completed, engine.Failed} {
		s.add(applications, float64(counts.Entered[state]), stateLabel(state))
	}
	s.add(nodes, float64(totals.Nodes-totals.Cordoned), "active")
	s.add(nodes, float64(totals.Cordoned), "draining")
	s.add(nodes, float64(totals.Absent), "failed")
	s.add(nodes, float64(counts.NodesRemoved), "decommissioned")
	s.add(preemptions, float64(counts.Evicted[engine.ForGuarantee]), "guarantee", partition)
	s.add(preemptions, float64(counts.Evicted[engine.ForRequiredNode]), "required_node", partition)
	s.add(preemptions, float64(counts.Evicted[engine.ForQuota]), "quota", partition)
}

// nodesByUse counts nodes by resource, and then by the tenth of it that is allocated.
type nodesByUse [][10]int

func (counts *nodesByUse) add(loads []engine.NodeLoad, names []string) {
	*counts = append(*counts, make(nodesByUse, len(names)-len(*counts))...)
	for _, load := range loads {
		for i, capacity := range load.Capacity {
			if capacity > 0 {
				tenth := math.Ceil(10*float64(load.Allocated.At(i))/float64(capacity)) - 1
				(*counts)[i][int(max(0, min(tenth, 9)))]++
			}
		}
	}
}

func (s *scrape) addLoads(counts nodesByUse, names []string) {
	for i, tenths := range counts {
		if tenths == [10]int{} {
			continue
		}
		usage := nodeUsage(names[i])
		s.add(usage, float64(tenths[0]), "[0,10%]")
		for tenth := 1; tenth < 10; tenth++ {
			s.add(usage, float64(tenths[tenth]), fmt.Sprintf("(%d%%,%d%%]", 10*tenth, 10*tenth+10))
		}
	}
}

var reasonLabels = func() (labels [len(engine.Waits{}.Asks)]string) {
	for kind := range labels {
		labels[kind] = strings.ToLower(strings.TrimPrefix(allotv1.WaitReason(kind).String(), "WAIT_REASON_"))
	}
	return labels
}()

type waitsByQueue map[string]*engine.Waits

func (sums waitsByQueue) add(waits []engine.Waits, _ []string) {
	for i := range waits {
		sum := sums[waits[i].Queue]
		if sum == nil {
			sum = &engine.Waits{}
			sums[waits[i].Queue] = sum
		}
		sum.NeedNodes += waits[i].NeedNodes
		for kind, asks := range waits[i].Asks {
			sum.Asks[kind] += asks
		}
	}
}

func (s *scrape) addWaits(partition string, waits waitsByQueue) {
	needing := 0
	for _, queue := range slices.Sorted(maps.Keys(waits)) {
		needing += waits[queue].NeedNodes
		for kind, asks := range waits[queue].Asks {
			if asks > 0 {
				s.add(waitingPods, float64(asks), partition, queue, reasonLabels[kind])
			}
		}
	}
	s.add(needingNodes, float64(needing), partition)
}

func (s *scrape) addQueueAmounts(partition string, q *engine.QueueView, names []string) {
	for i, name := range names {
		guarantee, guaranteed := q.Guaranteed.At(i)
		if guaranteed {
			s.add(queueResource, float64(guarantee), q.Path, name, "guaranteed")
		}
		bound, bounded := q.Max.At(i)
		if bounded {
			s.add(queueResource, float64(bound), q.Path, name, "max")
		}
		if guaranteed || bounded || i < commonResources || q.Allocated.At(i)+q.Pending.At(i) > 0 {
			s.add(queueResource, float64(q.Allocated.At(i)), q.Path, name, "allocated")
			s.add(queueResource, float64(q.Pending.At(i)), q.Path, name, "pending")
		}
		if preempting := q.Preempting.At(i); preempting > 0 {
			s.add(queueResource, float64(preempting), q.Path, name, "preempting")
		}
		if held := q.Held.At(i); held > 0 {
			s.add(heldResource, float64(held), partition, q.Path, name)
		}
	}
	s.add(queueResource, float64(q.MaxApplications), q.Path, "apps", "maxRunningApps")
}

// commonResources is how many resources every partition has. Each queue shows those, even at zero.
var commonResources = len(resource.NewNames().List())

func (s *scrape) addQueueCounts(partition string, q *engine.QueueView) {
	counts := &q.Counts
	for i, live := range q.Own.States {
		switch state, entered := engine.State(i), float64(counts.Entered[i]); {
		case state == engine.Completed || state == engine.Failed:
			if entered > 0 {
				s.add(queueApps, entered, q.Path, stateLabel(state))
				s.add(queueEndings, entered, q.Path, stateLabel(state))
			}
		case live > 0 || entered > 0:
			s.add(queueApps, float64(live), q.Path, stateLabel(state))
		}
	}
	if counts.Placed+counts.Released == 0 && q.Own.Placed == 0 {
		return
	}
	containers := queueContainers(q.Path)
	s.add(containers, float64(counts.Placed), "allocated")
	s.add(containers, float64(counts.Released), "released")
	s.add(preempted, float64(counts.Evicted), partition, q.Path)
	s.addHistogram(waitTime, engine.WaitBounds[:], counts.Waits[:], counts.WaitSeconds, partition, q.Path)
}
