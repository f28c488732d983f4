package engine

import (
	"iter"
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
)

// NodeLoad is a node without its pods.
type NodeLoad struct {
	Name   string
	Labels map[string]string
	// Allocated is what the partition's own pods use, and Occupied what foreign ones do.
	Capacity, Allocated, Occupied resource.Amount
	Cordoned, HasHolds            bool
}

// Available returns what no pod uses. It is negative where the node is overcommitted.
func (l *NodeLoad) Available() resource.Amount {
	available := slices.Clone(l.Capacity)
	available.Sub(l.Allocated)
	available.Sub(l.Occupied)
	return available
}

// NodeView is a node with its pods and holds.
type NodeView struct {
	NodeLoad
	Attributes map[string]string
	Held       resource.Amount
	// HeldFor has the key of each pod that room is held for, or the ID of the application for a gang.
	HeldFor         []string
	Placed, Foreign int
	Pods            []PodView
}

// ViewLoads yields the nodes, in no order.
func (e *Engine) ViewLoads() iter.Seq[NodeLoad] {
	return func(yield func(NodeLoad) bool) {
		for h := range e.presentHosts {
			if !yield(h.load()) {
				return
			}
		}
	}
}

func (h *host) load() NodeLoad {
	return NodeLoad{
		Name: h.Name, Labels: h.Labels, Cordoned: h.cordoned, HasHolds: len(h.holds) > 0,
		Capacity: h.Capacity, Allocated: h.allocated(), Occupied: slices.Clone(h.occupied),
	}
}

// ViewNode returns a node with up to maxPods of the partition's own pods, and as many foreign ones.
func (e *Engine) ViewNode(name string, maxPods int) (*NodeView, bool) {
	h := e.hosts[name]
	if h == nil || !h.present {
		return nil, false
	}
	v := &NodeView{NodeLoad: h.load(), Attributes: h.attributes, Held: slices.Clone(h.held), Pods: make([]PodView, 0, min(maxPods, len(h.pods)))}
	for _, hd := range h.holds {
		v.HeldFor = append(v.HeldFor, hd.holder.name())
	}
	for _, p := range h.pods {
		count := &v.Placed
		if p.app == nil {
			count = &v.Foreign
		}
		if *count++; *count <= maxPods {
			v.Pods = append(v.Pods, p.view())
		}
	}
	return v, true
}

// name is the key of the ask that h stands for, or the ID of its gang's application.
func (h *holder) name() string {
	if h.line.gang != nil {
		return h.app.ID
	}
	return h.line.asks.First().key
}
