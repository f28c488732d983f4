package session

import (
	"strings"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Placement is the core's offer of a node to a pod. Answer each with Begin or
// Refuse, or remove the pod: until then it holds a unit of credit.
type Placement struct {
	// Pod is the pod's key.
	Pod  string
	Node string
	// Memo is the latest of the pod's application, or nil. Store it with the bind.
	Memo *allotv1.Memo

	pod   *pod
	offer uint32
}

// GangPlacement starts a gang. Begin all of its placements in one call, or refuse each.
type GangPlacement struct {
	Application string
	Placements  []Placement
	// Missing counts, by task group, the members that do not exist yet.
	Missing map[string]uint32
}

// Begin claims placements just before the shim acts on them. If one has lapsed, it
// claims none and returns false: leave those pods alone, and refuse the rest of a
// gang. Calling it again for a placement that has begun tells whether it still stands.
func (c *Client) Begin(placements ...Placement) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, placement := range placements {
		if !placement.stands() {
			return false
		}
	}
	for _, placement := range placements {
		c.setState(placement.pod, begun)
	}
	return true
}

// Refuse hands a placement back, begun or not. The pod waits again after a back-off,
// and keeps off the nodes to avoid. For a placement that has lapsed, or a pod that has
// since been declared with a node, it does nothing.
func (c *Client) Refuse(placement Placement, reason string, avoid ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if placement.stands() {
		c.refuse(placement.pod, reason, avoid)
	}
}

func (p Placement) stands() bool {
	return p.pod != nil && p.pod.offers == p.offer && (p.pod.state == offered || p.pod.state == begun)
}

// maxReasonLength keeps a long error text from getting a refusal rejected, which would strand its pod.
const maxReasonLength = 1024

func (c *Client) refuse(p *pod, reason string, avoid []string) {
	refusal := &allotv1.Refusal{PodKey: p.Key, PlacementId: p.placementID, AvoidNodes: avoid}
	refusal.Reason = strings.ToValidUTF8(reason[:min(len(reason), maxReasonLength)], "")
	body, err := encode(refusal)
	if err != nil && len(avoid) > 0 {
		c.options.Log.Warn("Refusing without the nodes to avoid", zap.String("pod", p.Key), zap.Error(err))
		c.refuse(p, reason, nil)
		return
	}
	c.setState(p, waiting)
	p.refusal = body
	c.send(updateRefusal, body)
}

// offer records a placement, unless it has crossed an update that makes it void.
// p is nil if the pod is gone.
func (c *Client) offer(p *pod, node string, id uint64) (Placement, bool) {
	if p == nil || p.state == begun || p.state == running {
		c.returnCredit()
		if p != nil && p.node != node {
			c.sendPod(p, p.state)
		}
		return Placement{}, false
	}
	c.setState(p, offered)
	p.node, p.placementID, p.refusal = node, id, nil
	p.offers++
	placement := Placement{Pod: p.Key, Node: p.node, pod: p, offer: p.offers}
	if p.app != nil {
		placement.Memo = p.app.memo
	}
	return placement, true
}

// dropOffers voids what a closed session decided and the shim had not begun.
func (c *Client) dropOffers() {
	for p := range c.pods.all {
		if p.state == offered {
			p.state = waiting
		}
	}
}
