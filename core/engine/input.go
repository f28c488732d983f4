package engine

import (
	"time"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/resource"
)

// The types in this file mirror the scheduler interface, whose comments say what
// each field means. The engine keeps the maps and slices that it is given, and
// never changes them.

// Time is nanoseconds since the Unix epoch. 0 means not given.
type Time int64

// Add returns the time d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Features are what the shim of a session can do.
type Features struct {
	// Credit makes placements wait for [Engine.Grant].
	Credit bool
	// Eviction allows preemption.
	Eviction bool
}

// Node describes a node.
type Node struct {
	Name         string
	Capacity     resource.Named
	Labels       map[string]string
	Taints       []constraint.Taint
	Cordoned     bool
	ClaimLimits  map[string]int32
	Attributes   map[string]string
	InstanceType string
}

// ShapeID is the shim's name for a shape.
type ShapeID uint64

// Shape is what alike pods have in common.
type Shape struct {
	ID          ShapeID
	Resources   resource.Named
	Constraints constraint.Spec
}

// Application declares a job.
type Application struct {
	ID    string
	Queue string
	// User has its groups resolved, unless Unresolved is set.
	User access.User
	// Unresolved says why the user's groups are not known. Until the application
	// is declared again without it, its running pods are counted and its asks wait.
	Unresolved string
	Tags       map[string]string
	Quota      QueueQuota
	Gang       *Gang
	Memo       *Memo
}

// QueueQuota overrides what a dynamic queue gets from its template.
type QueueQuota struct {
	Max, Guaranteed resource.Named
	MaxApplications int
}

func (q QueueQuota) isEmpty() bool { return len(q.Max)+len(q.Guaranteed)+q.MaxApplications == 0 }

// Gang makes an application start whole or not at all.
type Gang struct {
	Groups       []TaskGroup
	Hard         bool
	Timeout      time.Duration
	WaitingSince Time
}

// TaskGroup is a number of alike members that a gang needs.
type TaskGroup struct {
	Name      string
	Min       int
	Shape     ShapeID
	Namespace string
	Labels    []string
}

// PlacementID tells one placement of a pod from another.
type PlacementID uint64

// Pod describes an ask or, with a Node, a pod that is placed.
type Pod struct {
	Key string
	// Application is empty for a foreign pod.
	Application     string
	Shape           ShapeID
	Name, Namespace string
	// Labels are of the form key=value.
	Labels          []string
	Priority        int32
	Created         Time
	Node            string
	Placement       PlacementID
	RequiredNode    string
	TaskGroup       string
	Originator      bool
	AvoidPreemption bool
	NeverPreempts   bool
	Static          bool
	Budgets         []string
	LeavesAt        Time
	Blocked         string
}

// Refusal hands a placement back.
type Refusal struct {
	Pod        string
	Placement  PlacementID
	Reason     string
	AvoidNodes []string
}
