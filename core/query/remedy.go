package query

import (
	"fmt"

	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/core/engine"
)

// remedies puts the engine's reason the other way round: what would lift it. It decides nothing.
func (s *subject) remedies() (remedies []string) {
	switch why := &s.Reason; {
	case why.Limit != nil:
		remedies = limitRemedies(why.Limit)
	case why.Nodes != nil:
		remedies = s.nodeRemedies(why.Nodes)
	case plainRemedies[why.Kind] != "":
		remedies = []string{plainRemedies[why.Kind]}
	}
	if s.Reason.NeedsNodes && s.Reason.Limit != nil {
		remedies = append(remedies, "Add nodes: the limit is a share of the cluster, and grows with it.")
	}
	if s.PreemptionHelps && s.Reason.Kind != engine.WaitsForVictims {
		remedies = append(remedies, "Wait for preemption: "+s.Preemption+".")
	}
	return remedies
}

var plainRemedies = map[engine.ReasonKind]string{
	engine.WaitsForTurn:    "Nothing blocks it. It is placed once the work ahead of it is, and the shim has caught up.",
	engine.WaitsForQueue:   "Submit it to a leaf queue that its user may use, or change the placement rules or ACLs. The rules run again at each change of the configuration.",
	engine.WaitsForVictims: "Wait for the evicted pods to end. Their room is held for it.",
	engine.WaitsForBackoff: "It is tried again within 30 seconds. If the failure repeats, mend its cause.",
	engine.WaitsForShim:    "Mend what the shim reports. The pod is tried as soon as that clears.",
	engine.WaitsForGang:    "Let the rest of the gang come or be unblocked, or lower the task group's minMember.",
	engine.GangTimedOut:    "Delete its pods and submit the job again, with more nodes or a longer timeout.",
}

func limitRemedies(limit *engine.LimitReason) []string {
	owner, key := "queue "+limit.Queue, "max"
	if limit.User != "" {
		owner, key = "user "+limit.User+" in "+owner, "maxresources"
	} else if limit.Group != "" {
		owner, key = "group "+limit.Group+" in "+owner, "maxresources"
	}
	if limit.MaxApplications > 0 {
		return []string{
			fmt.Sprintf("Wait for a running application of %s to end.", owner),
			fmt.Sprintf("Raise maxapplications of %s above %d.", owner, limit.MaxApplications),
		}
	}
	short, enough, bounds, tooLarge := map[string]int64{}, map[string]int64{}, map[string]int64{}, false
	for _, lack := range limit.Lacks {
		short[lack.Resource], enough[lack.Resource], bounds[lack.Resource] = shortBy(lack), lack.Used+lack.Need, lack.Max
		tooLarge = tooLarge || lack.Need > lack.Max
	}
	raise := fmt.Sprintf("Raise %s of %s to at least %s.", key, owner, quantity.FormatAll(enough))
	if tooLarge {
		return []string{raise, fmt.Sprintf("Ask for at most %s: it is larger than the whole limit, so waiting cannot help.", quantity.FormatAll(bounds))}
	}
	return []string{fmt.Sprintf("Wait for pods of %s to free %s.", owner, quantity.FormatAll(short)), raise}
}

func (s *subject) nodeRemedies(nodes *engine.NodesReason) (remedies []string) {
	switch {
	case nodes.Members > 0 && s.Reason.NeedsNodes:
		remedies = append(remedies, fmt.Sprintf("Add nodes with room for the rest of the gang: %d of its %d members.", nodes.Members-nodes.Fitted, nodes.Members))
	case s.pod.RequiredNode == "" && s.pod.Key != "" && (s.Reason.NeedsNodes || nodes.Total == 0):
		remedies = append(remedies, fmt.Sprintf("Add a node that suits it and has room for %s.", quantity.FormatAll(s.names.of(s.pod.Size))))
	}
	for _, cause := range nodes.Causes {
		where := fmt.Sprintf("one of the %d nodes", cause.Nodes)
		if cause.Nodes == 1 {
			where = "the node"
		}
		switch {
		case cause.Freeable:
			remedies = append(remedies, fmt.Sprintf("Ask for less %s, or free some on %s short of it.", cause.Resource, where))
		case cause.Resource != "":
			remedies = append(remedies, fmt.Sprintf("Ask for less %s: no node that is short of it would have enough even if it were empty.", cause.Resource))
		default:
			remedies = append(remedies, fmt.Sprintf("Change the pod, or %s ruled out by %s.", where, cause.Constraint))
		}
	}
	return remedies
}
