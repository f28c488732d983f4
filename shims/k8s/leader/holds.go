package leader

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const (
	// markKey shows that the shim has marked a node. Its value lists the annotations that the
	// shim set, so that it never takes away one that an administrator did.
	markKey = "allot.dev/held"
	// holdSweepDelay lets a new session say which nodes it holds, which takes it some seconds.
	holdSweepDelay = 30 * time.Second
	holdWorkers    = 4
)

// noScaleDown are the annotations that keep the cluster autoscaler and Karpenter off a node.
var noScaleDown = []string{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"}

// holds marks the nodes on which the core keeps room, since those look idle to an autoscaler.
type holds struct {
	*Leader
	queue *queue
	sweep sweep

	mu sync.Mutex
	// held has the nodes that the session has spoken of, or that have been swept.
	held map[string]bool
}

func newHolds(l *Leader) *holds {
	h := &holds{Leader: l, held: map[string]bool{}}
	h.queue = newQueue(l.flood.Named("hold"), holdWorkers, h.reconcile)
	return h
}

func (h *holds) want(hold *allotv1.NodeHold) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held[hold.GetNode()] = hold.GetHeld()
	h.queue.Add(hold.GetNode())
}

func (h *holds) reset() {
	h.sweep.cancel()
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.held)
}

// sweepSoon removes the marks of earlier sessions that this one does not renew.
func (h *holds) sweepSoon() {
	h.sweep.after(holdSweepDelay, func() {
		nodes, _ := h.cluster.Nodes.Lister().List(labels.Everything()) // A lister cannot fail.
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, node := range nodes {
			if _, marked := node.Annotations[markKey]; marked && !h.held[node.Name] && h.mirror.Scope.HasNode(node) {
				h.held[node.Name] = false
				h.queue.Add(node.Name)
			}
		}
	})
}

func (h *holds) nodeChanged(node *corev1.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.held[node.Name]; known {
		h.queue.Add(node.Name)
	}
}

func (h *holds) nodeDeleted(node *corev1.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, node.Name)
}

func (h *holds) reconcile(ctx context.Context, name string) error {
	h.mu.Lock()
	held, known := h.held[name]
	h.mu.Unlock()
	node, _ := h.cluster.Nodes.Lister().Get(name) // It fails only for a node that is gone.
	if !known || node == nil {
		return nil
	}
	ours, marked := node.Annotations[markKey]
	if held == marked {
		return nil
	}
	changes := map[string]*string{markKey: nil}
	var added []string
	for _, key := range noScaleDown {
		if _, present := node.Annotations[key]; held && !present {
			changes[key], added = new("true"), append(added, key)
		} else if !held && strings.Contains(ours, key) {
			changes[key] = nil
		}
	}
	if held {
		changes[markKey] = new(strings.Join(added, ","))
	}
	return h.writer.AnnotateNode(ctx, node, changes)
}
