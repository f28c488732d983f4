package engine

import "github.com/allot-scheduler/allot/core/access"

// Output takes the engine's decisions, in order. Its methods must not block or
// call the engine. They may keep what they are given.
type Output interface {
	Place(Placement)
	StartGang(GangStart)
	Remember(application string, memo Memo)
	Wait(pods []string, why Reason)
	Evict(Eviction)
	GangNeedsNodes(GangNeed)
	HoldNode(node string, held bool)
	EndApplication(id string)
	Notify(Notice)
}

// Placement puts a pod on a node.
type Placement struct {
	ID        PlacementID
	Pod, Node string
}

// GangStart places the members of a gang that exist. Room is held for the Missing.
type GangStart struct {
	Application string
	Placements  []Placement
	Missing     map[string]int
}

// GangNeed says whether a gang that has its quota lacks nodes.
type GangNeed struct {
	Application string
	NeedsNodes  bool
	Missing     map[string]int
}

// Memo is what a later session must be told about an application, because its pods do not say.
type Memo struct {
	Revision uint64
	Queue    string
	// Dynamic says that a placement rule made the queue.
	Dynamic bool
	User    access.User
	Gang    GangMemo
}

// GangMemo is how far a gang has come.
type GangMemo struct {
	Attempt int
	Phase   GangPhase
	// Since is when the phase began.
	Since Time
	// Deadline is 0 until the timeout starts to run.
	Deadline Time
	// Whole says that the gang is of no use in part.
	Whole bool
}

// GangPhase is a step in one attempt to run a gang. Memos store these numbers.
type GangPhase uint8

// The phases of a gang.
const (
	// GangWaiting has placed nothing.
	GangWaiting GangPhase = iota
	// GangStarted has been admitted, and is owed room for members that are not placed yet.
	GangStarted
	// GangFormed is owed nothing. Further members are ordinary asks.
	GangFormed
	// GangDissolved is soft and timed out. Its members are ordinary asks.
	GangDissolved
	// GangFailed is hard and timed out.
	GangFailed
)

// EvictionCause is the rule that led to an eviction.
type EvictionCause uint8

// The causes, numbered as on the wire.
const (
	ForGuarantee EvictionCause = iota + 1
	ForRequiredNode
	ForQuota
)

// Eviction asks the shim to end a pod.
type Eviction struct {
	Pod                    string
	Cause                  EvictionCause
	Message                string
	ForPod, ForApplication string
}

// Notice is something that the owner of a job may like to know.
type Notice struct {
	Application, Pod string
	Reason, Message  string
	Warning          bool
}
