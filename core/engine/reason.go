package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/quantity"
)

// ReasonKind is the kind of thing that keeps an ask from running.
type ReasonKind uint8

// The kinds of reason, numbered as on the wire.
const (
	WaitsForTurn ReasonKind = iota + 1
	WaitsForQueue
	WaitsForApplicationSlot
	WaitsForQueueQuota
	WaitsForUserLimit
	WaitsForGroupLimit
	WaitsForNodes
	WaitsForVictims
	WaitsForBackoff
	WaitsForShim
	WaitsForGang
	GangTimedOut
)

// Reason is why an ask waits. It shares no memory that the engine will change.
type Reason struct {
	Kind ReasonKind
	// NeedsNodes says that the ask fits its quotas, after those ahead of it, and that more nodes would let it run.
	NeedsNodes bool
	// Limit is the limit that blocks, if one does.
	Limit *LimitReason
	// Nodes says what is wrong with each node, if the nodes block.
	Nodes *NodesReason
	// Detail is text from outside the allocation loop: from the placement rules or the shim.
	Detail string
}

// LimitReason is a limit of a queue, or of a user or group in a queue.
type LimitReason struct {
	Queue, User, Group string
	// Lacks lists the resources that fall short.
	Lacks []Lack
	// CountsThoseAhead says that Used includes the waiting work whose turn comes first.
	CountsThoseAhead bool
	// MaxApplications is set if it is the number of applications that blocks.
	MaxApplications int
}

// Lack is a resource of which Need more would take Used past Max.
type Lack struct {
	Resource        string
	Need, Used, Max int64
}

// NodesReason counts the nodes by the first thing that rules each out.
type NodesReason struct {
	Total  int
	Causes []NodeCause
	// Fitted of a gang's Members found a node before one did not. Both are 0 for a single ask.
	Fitted, Members int
}

// NodeCause is a number of nodes that lack a Resource or else break a Constraint.
type NodeCause struct {
	Resource, Constraint string
	Nodes                int
	// Freeable says that one of those nodes would have enough of Resource if it were empty.
	Freeable bool
}

// String puts the reason in words.
func (r Reason) String() string {
	switch {
	case r.Limit != nil:
		return r.Limit.String()
	case r.Nodes != nil:
		return r.Nodes.String()
	case r.Detail != "" && r.Kind == WaitsForShim:
		return r.Detail
	case r.Detail != "":
		return reasonText[r.Kind] + ": " + r.Detail
	default:
		return reasonText[r.Kind]
	}
}

var reasonText = map[ReasonKind]string{
	WaitsForTurn:            "waiting for its turn",
	WaitsForQueue:           "no queue accepts the application",
	WaitsForApplicationSlot: "a limit on running applications is reached",
	WaitsForQueueQuota:      "a queue is at its limit",
	WaitsForUserLimit:       "its user is at a limit",
	WaitsForGroupLimit:      "its group is at a limit",
	WaitsForNodes:           "no node is available",
	WaitsForVictims:         "waiting for pods that are shutting down to make room",
	WaitsForBackoff:         "backing off after a failed placement",
	WaitsForGang:            "waiting for its gang to start",
	GangTimedOut:            "its gang did not get its resources before the timeout",
}

func (l *LimitReason) String() string {
	subject := "queue " + l.Queue
	if l.User != "" {
		subject = "user " + l.User + " in " + subject
	} else if l.Group != "" {
		subject = "group " + l.Group + " in " + subject
	}
	if l.MaxApplications > 0 {
		return fmt.Sprintf("%s is at its limit of running applications (%d)", subject, l.MaxApplications)
	}
	used := "in use"
	if l.CountsThoseAhead {
		used = "in use or asked for earlier"
	}
	lacks := make([]string, len(l.Lacks))
	for i, lack := range l.Lacks {
		format := func(n int64) string { return quantity.Format(lack.Resource, n) }
		lacks[i] = fmt.Sprintf("%s %s needed, %s of %s %s", format(lack.Need), lack.Resource, format(lack.Used), format(lack.Max), used)
	}
	return fmt.Sprintf("%s is at its limit: %s", subject, strings.Join(lacks, "; "))
}

func (n *NodesReason) String() string {
	text := fmt.Sprintf("0/%d nodes are available", n.Total)
	if n.Members > 0 {
		text = fmt.Sprintf("%d of the gang's %d members fit; for the next, %s", n.Fitted, n.Members, text)
	}
	causes := make([]string, len(n.Causes))
	for i, c := range n.Causes {
		if causes[i] = fmt.Sprintf("%d ruled out by %s", c.Nodes, c.Constraint); c.Resource != "" {
			causes[i] = fmt.Sprintf("%d short of %s", c.Nodes, c.Resource)
		}
	}
	if len(causes) == 0 {
		return text
	}
	return text + ": " + strings.Join(causes, ", ")
}

// gist is what stays of the reason while figures move. Once some node lacks only room, the
// others do not count, so nodes that come and go in a busy cluster cost no writes to pods.
func (n *NodesReason) gist() string {
	var constraints []string
	for _, c := range n.Causes {
		if c.Resource != "" {
			return "room"
		}
		constraints = append(constraints, c.Constraint)
	}
	slices.Sort(constraints)
	return fmt.Sprint(constraints)
}
