package engine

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
}
