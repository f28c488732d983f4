// Package constraint decides where a pod may run, and where it would like to.
//
// A [Spec] is data from a shim. A [Cluster] compiles it to [Rules], sharing every part
// that another spec has too:
//
//   - What depends on the node alone (selectors, taints) becomes a cached set of
//     nodes. See filter.go.
//   - What depends on other pods (affinity, spread) becomes a [Selector] with a count
//     of its pods in each topology domain. See selector.go and rule.go.
//   - Claims are counted by name. See claim.go.
//
// Rules and the selectors that match a pod make its [Profile]. Pods of one profile
// are interchangeable, so the cluster counts profiles and never sees a pod.
package constraint

import (
	"slices"
	"strconv"

	"github.com/allot-scheduler/allot/core/node"
)

// Host is a node with what constraints need to know about it.
type Host struct {
	node.Node
	Traits
	claims map[string]claimCount
	// poolClaims counts claims by pool and name, and pooled the distinct names in each pool.
	poolClaims map[label]int32
	pooled     map[string]int32
}

// Traits are what a shim says about a node, but for its size.
type Traits struct {
	Labels      map[string]string
	Taints      []Taint
	ClaimLimits map[string]int32
}

// Presence is the way in which a pod is on a node.
type Presence uint8

// The presences. A held pod keeps others away, but attracts none and evens out nothing,
// since it may never come. A leaving pod no longer counts toward a spread.
const (
	Running Presence = iota
	Leaving
	Held
)

// Cluster is the nodes of a partition and what is on them, as constraints see it.
type Cluster struct {
	hosts hostIndex
	index *node.Index
	// choice is the memory of [Profile.Choose], to be reused.
	choice choice
	// latest is what [Cluster.Compile] last made.
	latest *Rules

	filters shared[*filter]
	// live are the filters whose sets have been worked out, and so must be kept up.
	live map[*filter]struct{}

	selectors shared[*Selector]
	// anchored finds selectors by a label that their pods must have. Those with no such label are adrift.
	anchored map[string][]*Selector
	adrift   []*Selector
	serial   uint64

	claims        map[string]claimCount
	claimWatchers map[string]watchers
	claimTests    shared[*claimTest]
}

// NewCluster returns a cluster with no nodes, which searches index. The caller keeps the index up to date.
func NewCluster(index *node.Index) *Cluster {
	return &Cluster{
		index:         index,
		hosts:         newHostIndex(),
		filters:       shared[*filter]{},
		live:          map[*filter]struct{}{},
		selectors:     shared[*Selector]{},
		anchored:      map[string][]*Selector{},
		claims:        map[string]claimCount{},
		claimWatchers: map[string]watchers{},
		claimTests:    shared[*claimTest]{},
	}
}

// host returns the host of a node that the index found.
func (c *Cluster) host(n *node.Node) *Host { return c.hosts.byID[n.ID] }

// Describe adds h to the cluster or changes its traits. Nothing may be counted on h meanwhile.
func (c *Cluster) Describe(h *Host, traits Traits) {
	c.hosts.remove(h)
	h.Traits = traits
	c.hosts.add(h)
	for f := range c.live {
		f.update(h, f.matches(h))
	}
}

// Remove takes h out of the cluster. Nothing may be counted on h meanwhile.
// What is counted on it afterwards is in no domain.
func (c *Cluster) Remove(h *Host) {
	c.hosts.remove(h)
	h.Traits = Traits{}
	for f := range c.live {
		f.update(h, false)
	}
}

// shared holds one copy of each thing that many rules may use, for as long as any does.
type shared[T any] map[string]*counted[T]

type counted[T any] struct {
	value T
	users int
}

func (s shared[T]) acquire(key string, create func() T) T {
	entry := s[key]
	if entry == nil {
		entry = &counted[T]{value: create()}
		s[key] = entry
	}
	entry.users++
	return entry.value
}

// release reports whether that was the last user.
func (s shared[T]) release(key string) bool {
	entry := s[key]
	if entry.users--; entry.users > 0 {
		return false
	}
	delete(s, key)
	return true
}

// matches tests a label's value, or its absence.
func (r Requirement) matches(value string, present bool) bool {
	switch r.Operator {
	case In:
		return present && slices.Contains(r.Values, value)
	case NotIn:
		return !present || !slices.Contains(r.Values, value)
	case Exists:
		return present
	case DoesNotExist:
		return !present
	default:
		have, err := strconv.ParseInt(value, 10, 64)
		bound, _ := strconv.ParseInt(r.Values[0], 10, 64) // validated
		return err == nil && (r.Operator == GreaterThan && have > bound || r.Operator == LessThan && have < bound)
	}
}

// adjust changes a count in a map that holds no zeros, and returns the new count.
func adjust[K comparable](counts map[K]int32, key K, delta int32) int32 {
	n := counts[key] + delta
	if n == 0 {
		delete(counts, key)
	} else {
		counts[key] = n
	}
	return n
}
