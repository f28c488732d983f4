package mock

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/shims/mock/workload"
)

type node struct {
	*workload.Node
	free []workload.Amount
	pods []*pod
	// These keep the usual lists beside the node, which spares a cache miss for each.
	freeStorage [3]workload.Amount
	podStorage  [16]*pod
}

func (s *Simulation) planNodes() {
	for i := range s.workload.Nodes {
		n := &s.workload.Nodes[i]
		if n.Join > 0 {
			s.after(s.origin, n.Join, func() { s.join(n) })
		}
		if n.Cordon < n.Leave {
			s.after(s.origin, n.Cordon, func() { s.cordon(n) })
		}
		if n.Leave != workload.Never {
			s.after(s.origin, n.Leave, func() { s.leave(s.nodes[n.Name]) })
		}
	}
}

func (s *Simulation) join(n *workload.Node) {
	joined := &node{Node: n}
	joined.free, joined.pods = append(joined.freeStorage[:0], workload.Amounts(n.Capacity)...), joined.podStorage[:0]
	s.nodes[n.Name] = joined
	s.fail(s.client.SetNode(n.Node))
	s.link.stir()
}

func (s *Simulation) cordon(n *workload.Node) {
	cordoned := proto.CloneOf(n.Node)
	cordoned.Cordoned = true
	s.fail(s.client.SetNode(cordoned))
	s.link.stir()
}

// leave takes a node away, and with it the pods that run there.
func (s *Simulation) leave(n *node) {
	delete(s.nodes, n.Name)
	s.client.RemoveNode(n.Name)
	s.link.stir()
	for now := time.Now(); len(n.pods) > 0; s.tally.Lost++ {
		s.kill(n.pods[len(n.pods)-1], now)
	}
}

// add books a pod, and returns the name of a resource that it overdraws, if there is one.
func (n *node) add(p *pod) (overdrawn string) {
	p.node = n
	n.pods = append(n.pods, p)
	for _, need := range p.task.Shape.Needs {
		if free := amountOf(&n.free, need.Name); need.Value > 0 {
			if free.Value -= need.Value; free.Value < 0 {
				overdrawn = need.Name
			}
		}
	}
	return overdrawn
}

func (n *node) remove(p *pod) {
	at := slices.Index(n.pods, p)
	n.pods = slices.Delete(n.pods, at, at+1)
	for _, need := range p.task.Shape.Needs {
		amountOf(&n.free, need.Name).Value += need.Value
	}
}

// amountOf finds a resource among a few, and adds it if it is missing.
func amountOf(amounts *[]workload.Amount, name string) *workload.Amount {
	for i := range *amounts {
		if a := &(*amounts)[i]; a.Name == name {
			return a
		}
	}
	*amounts = append(*amounts, workload.Amount{Name: name})
	return &(*amounts)[len(*amounts)-1]
}
