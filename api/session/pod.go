package session

import (
	"bytes"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/wire"
)

type podState uint8

const (
	waiting podState = iota
	// offered has a placement of the open session that the shim has not begun.
	offered
	// begun is being bound, or has been, and can still be refused.
	begun
	// running was declared with its node.
	running
	removed
)

type pod struct {
	Member
	// body may be shared with other pods, and may lack what Member says.
	body  []byte
	app   *Application
	shape *internedShape
	// stamped stands in for a create_time that the shim left out, so that the pod keeps its age across sessions.
	stamped int64

	// keyed says that body has the key.
	keyed       bool
	state       podState
	node        string
	placementID uint64
	// offers counts the pod's placements. Their IDs cannot tell them apart, since each session starts its own.
	offers uint32
	// refusal is kept until a core shows that it has seen it.
	refusal []byte
}

// Member is what sets one pod apart from others that are alike.
type Member struct {
	Key, Name  string
	Originator bool
}

// SetPod adds a pod or replaces its description. app is nil for a foreign pod. The
// client supplies ApplicationId, ShapeId and PlacementId. Set Node only for a pod
// that is known to be on it; there is no need to report a bind.
func (c *Client) SetPod(description *allotv1.Pod, app *Application, shape Shape) error {
	return c.SetPods(description, app, shape, Member{Key: description.Key})
}

// SetPods is SetPod for each of the members, such as those of a job array. They share
// one description, which is encoded and kept only once. Its Key, Name and Originator should be empty.
func (c *Client) SetPods(description *allotv1.Pod, app *Application, shape Shape, members ...Member) error {
	body, err := encode(description)
	if err != nil {
		return err
	}
	for _, m := range members {
		if !utf8.ValidString(m.Key) || !utf8.ValidString(m.Name) || len(m.Key)+len(m.Name)+len(body) > maxUpdateSize {
			return fmt.Errorf("the key or name of pod %.100q is not UTF-8, or is too long", m.Key)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if app, err = c.current(app); err != nil {
		return err
	}
	interned := c.useShape(shape)
	defer c.releaseShape(interned)
	for _, m := range members {
		p, isNew := c.pods.put(m.Key)
		if isNew || p.app != app || p.shape != interned || p.Member != m || !bytes.Equal(p.body, body) {
			p.Member, p.body, p.keyed = m, body, description.Key == m.Key
			c.updatePod(p, description, app, interned)
		}
	}
	return nil
}

func (c *Client) updatePod(p *pod, description *allotv1.Pod, app *Application, shape *internedShape) {
	before := p.shape
	p.shape = shape
	shape.users++
	p.moveTo(app)
	switch {
	case description.CreateTime != 0:
		p.stamped = 0
	case p.stamped == 0:
		p.stamped = time.Now().UnixNano()
	}
	if description.Node != "" {
		c.setState(p, running)
		p.node, p.refusal = description.Node, nil
	}
	c.sendPod(p, p.state)
	if before != nil {
		c.releaseShape(before)
	}
}

// RemovePod says that a pod has ended or was withdrawn. No further decision about it is delivered.
func (c *Client) RemovePod(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.pods.remove(key); p != nil {
		c.sendRemoval(updateRemovePod, key)
		c.forgetPod(p)
	}
}

func (c *Client) forgetPod(p *pod) {
	c.setState(p, removed)
	p.moveTo(nil)
	c.releaseShape(p.shape)
}

func (p *pod) moveTo(app *Application) {
	if p.app != nil {
		p.app.pods--
	}
	if app != nil {
		app.pods++
	}
	p.app = app
}

// setState is the one way out of an offer, so that each returns its credit exactly once.
func (c *Client) setState(p *pod, state podState) {
	if p.state == offered {
		c.returnCredit()
	}
	p.state = state
}

// restorePod puts a pod in a snapshot. A refusal that no core may have seen is
// played again, so that the pod still backs off and avoids the nodes named.
func (c *Client) restorePod(p *pod) {
	if p.refusal == nil {
		c.sendPod(p, p.state)
		return
	}
	c.sendPod(p, begun)
	c.send(updateRefusal, p.refusal)
}

func (c *Client) sendPod(p *pod, state podState) {
	more := wire.AppendInteger(c.scratch[:0], wire.PodShape, p.shape.id)
	if !p.keyed {
		more = wire.AppendText(more, wire.PodKey, p.Key)
	}
	if p.Name != "" {
		more = wire.AppendText(more, wire.PodName, p.Name)
	}
	if p.Originator {
		more = wire.AppendInteger(more, wire.PodOriginator, 1)
	}
	if p.app != nil {
		more = wire.AppendText(more, wire.PodApplication, p.app.id)
	}
	if p.stamped != 0 {
		more = wire.AppendInteger(more, wire.PodCreateTime, uint64(p.stamped))
	}
	if state == begun || state == running {
		more = wire.AppendText(more, wire.PodNode, p.node)
	}
	if state == begun {
		more = wire.AppendInteger(more, wire.PodPlacement, p.placementID)
	}
	c.sendWith(updatePod, p.body, more)
}
