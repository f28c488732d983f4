package present

import (
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
)

var reasons = map[allotv1.WaitReason]string{
	allotv1.WaitReason_WAIT_REASON_TURN:             "Its turn",
	allotv1.WaitReason_WAIT_REASON_NO_QUEUE:         "No queue",
	allotv1.WaitReason_WAIT_REASON_MAX_APPLICATIONS: "Application limit",
	allotv1.WaitReason_WAIT_REASON_QUEUE_QUOTA:      "Queue max",
	allotv1.WaitReason_WAIT_REASON_USER_LIMIT:       "User limit",
	allotv1.WaitReason_WAIT_REASON_GROUP_LIMIT:      "Group limit",
	allotv1.WaitReason_WAIT_REASON_NODES:            "No node fits",
	allotv1.WaitReason_WAIT_REASON_PREEMPTING:       "Preempting",
	allotv1.WaitReason_WAIT_REASON_BACKOFF:          "Backing off",
	allotv1.WaitReason_WAIT_REASON_BLOCKED:          "Blocked",
	allotv1.WaitReason_WAIT_REASON_GANG:             "Its gang",
	allotv1.WaitReason_WAIT_REASON_GANG_TIMED_OUT:   "Gang timed out",
}

// Reason names a kind of reason in two or three words. It is empty if nothing waits.
func Reason(reason allotv1.WaitReason) string { return reasons[reason] }

// Pods writes "3 placed, 2 waiting".
func Pods(placed, waiting int64) string {
	return Number(placed) + " placed, " + Number(waiting) + " waiting"
}

// LimitOwner says whose limit it is.
func LimitOwner(limit *allotv1.BlockingLimit) string {
	queue := "queue " + limit.GetQueue()
	switch {
	case limit.GetUser() != "":
		return "user " + limit.GetUser() + " in " + queue
	case limit.GetGroup() != "":
		return "group " + limit.GetGroup() + " in " + queue
	default:
		return queue
	}
}

// ShortfallGauge shows a shortfall's use against its limit.
func ShortfallGauge(s *allotv1.Shortfall) Gauge {
	return Gauge{Resource: s.GetResource(), Used: s.GetUsed(), Pending: s.GetNeed(), Scale: s.GetMax(), Limited: true}
}

// Cause says what is wrong with some nodes.
func Cause(cause *allotv1.NodeCause) string {
	if cause.GetResource() != "" {
		return "short of " + cause.GetResource()
	}
	return "ruled out by " + cause.GetConstraint()
}

// CauseGauge shows the nodes of a cause against all nodes.
func CauseGauge(cause *allotv1.NodeCause, nodes *allotv1.BlockingNodes) Gauge {
	return Gauge{Resource: "nodes", Used: cause.GetNodes(), Scale: nodes.GetTotal()}
}

// PlaceInLine says what goes first. It is empty if nothing waits.
func PlaceInLine(line *allotv1.PlaceInLine) string {
	switch apps, pods := line.GetApplicationsAhead(), Count(line.GetPodsAhead(), "waiting pod"); {
	case line == nil:
		return ""
	case apps > 0:
		return "Behind " + Count(apps, "application") + " of its queue; " + pods + " ahead in all."
	case line.GetPodsAhead() > 0:
		return "Behind " + pods + " of its own application."
	default:
		return "First in its queue."
	}
}

// Preemption says whether evictions could help. It is empty if the question does not arise.
func Preemption(outlook *allotv1.PreemptionOutlook) string {
	switch {
	case outlook.GetMessage() == "":
		return ""
	case outlook.GetCouldHelp():
		return Sentence("could help: " + outlook.GetMessage())
	default:
		return Sentence("cannot help: " + outlook.GetMessage())
	}
}

// HeldNodes returns the few nodes with held room that are shown, and how many more there are.
func HeldNodes(x *allotv1.Explanation) Some {
	const most = 8
	nodes := x.GetHeldNodes()
	return Some{Shown: nodes[:min(most, len(nodes))], More: int64(max(0, len(nodes)-most))}
}

// Some is the start of a list of names.
type Some struct {
	Shown []string
	More  int64
}

// Gang says how far a gang has come, and what happens at its timeout.
func Gang(gang *allotv1.GangInfo) string {
	var members, placed, missing int64
	for _, g := range gang.GetGroups() {
		members, placed, missing = members+g.GetMinMembers(), placed+min(g.GetPlaced(), g.GetMinMembers()), missing+g.GetMissing()
	}
	text := fmt.Sprintf("%s: %s of %s placed", gang.GetPhase(), Number(placed), Count(members, "member"))
	if missing > 0 {
		text += ", " + Number(missing) + " not created yet"
	}
	if left := time.Until(time.Unix(0, gang.GetDeadline())); left > 0 && placed < members {
		outcome := "goes on pod by pod"
		if gang.GetHard() {
			outcome = "fails"
		}
		text += fmt.Sprintf(". Unless it is whole in %s, it %s", Duration(left), outcome)
	}
	return text + "."
}

// GroupGauge shows the placed members of a task group against its minimum.
func GroupGauge(group *allotv1.GangGroupInfo) Gauge {
	return Gauge{Resource: "members", Used: group.GetPlaced(), Scale: group.GetMinMembers()}
}
