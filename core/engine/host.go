package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// host is a node with what is on it. Its Free is what is left after pods and holds.
type host struct {
	constraint.Host
	// present is false for a node that the shim has removed or not yet described.
	// It exists only because pods are on it.
	present, cordoned bool
	// freed and fresh say that the host is in those lists of the parking.
	freed, fresh bool
	attributes   map[string]string
	instanceType string

	pods  []*pod
	holds []*hold
	// occupied is what foreign pods use, and held what holds keep.
	occupied, held resource.Amount
	// leaving is what will be free soon. Lasting is what no waiting will free:
	// foreign pods, and pods that require this node.
	leaving, lasting resource.Amount
}

// allocated returns what the partition's own pods use of h.
func (h *host) allocated() resource.Amount {
	used := slices.Clone(h.Capacity)
	used.Sub(h.Free)
	used.Sub(h.occupied)
	used.Sub(h.held)
	return used
}

// UpdateNode adds a node or replaces its description.
func (e *Engine) UpdateNode(in Node) error {
	traits := constraint.Traits{Labels: in.Labels, Taints: in.Taints, ClaimLimits: in.ClaimLimits}
	if in.Name == "" {
		return errors.New("a node needs a name")
	}
	if err := errors.Join(traits.Validate(), e.checkQuantities(in.Capacity, maxCapacity, maxNodeResourceNames)); err != nil {
		return fmt.Errorf("node %s: %w", in.Name, err)
	}
	h, capacity := e.host(in.Name), e.names.Amount(in.Capacity)
	h.attributes, h.instanceType = in.Attributes, in.InstanceType
	joined := !h.present
	resized := !capacity.Equal(h.Capacity)
	altered := joined || !sameTraits(h.Traits, traits)
	if !resized && !altered && h.cordoned == in.Cordoned {
		return nil
	}

	if joined {
		e.record(event.Node, event.Add, event.NoDetail, h.Name, "", capacity)
	} else if resized {
		e.record(event.Node, event.Set, event.NodeCapacity, h.Name, "", capacity)
	}
	if h.cordoned != in.Cordoned {
		e.recordText(event.Node, event.Set, event.NodeSchedulable, h.Name, "", fmt.Sprint("schedulable: ", !in.Cordoned))
	}
	h.present, h.cordoned = true, in.Cordoned
	if altered {
		e.alter(h, func() { e.cluster.Describe(&h.Host, traits) })
	}
	e.resize(h, capacity)
	e.free(h)
	return nil
}

// RemoveNode takes a node out of the partition. Its pods stay counted until they are removed.
func (e *Engine) RemoveNode(name string) {
	h := e.hosts[name]
	if h == nil || !h.present {
		return
	}
	e.record(event.Node, event.Remove, event.NodeDecommission, name, "", nil)
	e.history.Counts.NodesRemoved++
	for len(h.holds) > 0 {
		e.moveHold(h.holds[0], nil)
	}
	h.present = false
	e.alter(h, func() { e.cluster.Remove(&h.Host) })
	e.resize(h, nil)
	e.forgetIfUnused(h)
}

func sameTraits(a, b constraint.Traits) bool {
	return maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Taints, b.Taints) && maps.Equal(a.ClaimLimits, b.ClaimLimits)
}

// alter changes the traits of h, and moves what is on it to its new domains.
func (e *Engine) alter(h *host, change func()) {
	count := func(delta int32) {
		for _, p := range h.pods {
			p.kind.profile.Count(&h.Host, p.role.presence(), delta)
		}
		for _, hd := range h.holds {
			hd.kind.profile.Count(&h.Host, constraint.Held, delta)
		}
	}
	count(-1)
	change()
	count(1)
	e.domainsChanged = true
}

func (e *Engine) resize(h *host, capacity resource.Amount) {
	e.reviews.nodeChanges++
	e.stale.capacity = e.stale.capacity || !capacity.Equal(h.Capacity)
	h.Free.Sub(h.Capacity)
	h.Free.Add(capacity)
	h.Capacity = capacity
	e.index.Changed(&h.Node)
	e.index.Keep(&h.Node, h.present && !h.cordoned)
	e.stir()
}

// host returns the host of a name, and makes an absent one if there is none.
func (e *Engine) host(name string) *host {
	h := e.hosts[name]
	if h != nil {
		return h
	}
	h = &host{}
	h.Name, h.ID = name, uint(len(e.hostByID))
	if last := len(e.freeIDs) - 1; last >= 0 {
		h.ID, e.freeIDs = e.freeIDs[last], e.freeIDs[:last]
	} else {
		e.hostByID = append(e.hostByID, nil)
	}
	e.hosts[name], e.hostByID[h.ID] = h, h
	return h
}

func (e *Engine) forgetIfUnused(h *host) {
	if h.present || len(h.pods) > 0 || e.hosts[h.Name] != h {
		return
	}
	delete(e.hosts, h.Name)
	e.hostByID[h.ID] = nil
	e.freeIDs = append(e.freeIDs, h.ID)
}

// presentHosts yields the nodes of the partition.
func (e *Engine) presentHosts(yield func(*host) bool) {
	for _, h := range e.hostByID {
		if h != nil && h.present && !yield(h) {
			return
		}
	}
}
