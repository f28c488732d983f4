// Package policy holds the sort policies that queues.yaml can name, one to a file.
//
// A policy gives each application or node a number, and the lowest goes first.
// The engine asks again only when something that the policy sees has changed, so a
// policy must be a pure function.
package policy

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// ApplicationSort orders the applications of a queue.
type ApplicationSort interface {
	Position(Application) int64
}

// Application is what an [ApplicationSort] sees.
type Application struct {
	// Submitted is in nanoseconds since the Unix epoch.
	Submitted int64
	Used      resource.Amount
	// Base is what the queue's own share is measured against.
	Base resource.Limit
}

// NodeSort orders the nodes of a partition.
type NodeSort interface {
	// Score is given the weighted share of the node that is in use.
	Score(used float64) float64
}

var applicationSorts = map[string]ApplicationSort{
	"fifo": fifo{},
	"fair": fairApplications{},
}

var nodeSorts = map[string]NodeSort{
	"fair":       fairNodes{},
	"binpacking": binpacking{},
}

// ApplicationSorts lists the names that [ForApplications] knows.
func ApplicationSorts() []string { return slices.Sorted(maps.Keys(applicationSorts)) }

// NodeSorts lists the names that [ForNodes] knows.
func NodeSorts() []string { return slices.Sorted(maps.Keys(nodeSorts)) }

// ForApplications returns the policy with one of the names in [ApplicationSorts].
func ForApplications(name string) ApplicationSort { return applicationSorts[name] }

// ForNodes returns the policy with one of the names in [NodeSorts].
func ForNodes(name string) NodeSort { return nodeSorts[name] }
