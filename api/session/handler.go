package session

import (
	"errors"
	"slices"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/wire"
)

// Handler takes the core's decisions. Only Place is required; setting one of the
// others asks the core for the feature behind it. They are called one at a time, in
// order, on the goroutine of Run. They may call the client, and should be quick.
type Handler struct {
	Place func(Placement)
	// PlaceGang lets applications carry a gang.
	PlaceGang  func(GangPlacement)
	GangStatus func(*allotv1.GangStatus)
	// Wait names only pods that still wait.
	Wait func(*allotv1.Wait)
	// Evict turns preemption on. It is called only for a pod that runs or whose bind
	// has begun; a placement that is still on offer lapses instead.
	Evict    func(*allotv1.Eviction)
	NodeHold func(*allotv1.NodeHold)
	Notice   func(*allotv1.Notice)

	// Memo is for a shim that stores memos apart from its binds.
	Memo func(*allotv1.Memo)
	// ApplicationEnded voids what the shim has stored of an application's memo. The
	// client has answered the core already, and forgotten the application unless it has new pods.
	ApplicationEnded    func(id string)
	ConfigurationResult func(*allotv1.ConfigurationResult)
	// Rejection reports an update that the core skipped. The client logs it too.
	Rejection func(*allotv1.Rejection)

	// Connected begins a session. Waits, gang needs and node holds start afresh: the
	// core will send again those that still apply, and will not withdraw the others.
	Connected func(core string)
	// Ready says that the core has taken in the snapshot.
	Ready func()
	// Idle says that the core has seen every update so far, and will decide nothing until the next.
	Idle func()
	// Disconnected ends a session, or an attempt at one. Placements not begun have
	// lapsed. The client tries again whatever the cause, unless Run's context has ended.
	Disconnected func(cause error)
}

func (h *Handler) features() []allotv1.Feature {
	features := []allotv1.Feature{allotv1.Feature_FEATURE_CREDIT}
	want := func(wanted bool, feature allotv1.Feature) {
		if wanted {
			features = append(features, feature)
		}
	}
	want(h.Wait != nil, allotv1.Feature_FEATURE_WAITS)
	want(h.PlaceGang != nil, allotv1.Feature_FEATURE_GANGS)
	want(h.Evict != nil, allotv1.Feature_FEATURE_EVICTION)
	want(h.Notice != nil, allotv1.Feature_FEATURE_NOTICES)
	want(h.NodeHold != nil, allotv1.Feature_FEATURE_NODE_HOLDS)
	return features
}

// tell calls a handler that may not be set.
func tell[T any](handler func(T), news T) {
	if handler != nil {
		handler(news)
	}
}

// handleAll takes an encoded SessionResponse.
func (c *Client) handleAll(response []byte) error {
	var f wire.Field
	for len(response) > 0 {
		var ok bool
		if response, ok = f.Cut(response); !ok {
			return errors.New("the core sent a message that is not a SessionResponse")
		}
		if !f.Holds(wire.ResponseDecisions) {
			continue
		}
		if placement, isPlain := readPlacement(f.Text); isPlain {
			c.place(placement)
			continue
		}
		decision := &allotv1.Decision{}
		if err := proto.Unmarshal(f.Text, decision); err != nil {
			return err
		}
		c.handle(decision)
	}
	return nil
}

func (c *Client) handle(decision *allotv1.Decision) {
	switch kind := decision.Kind.(type) {
	case *allotv1.Decision_Placement:
		c.place(plainPlacement{kind.Placement.Id, []byte(kind.Placement.PodKey), []byte(kind.Placement.Node)})
	case *allotv1.Decision_GangPlacement:
		c.placeGang(kind.GangPlacement)
	case *allotv1.Decision_Wait:
		if c.keepWaiting(kind.Wait) {
			tell(c.handler.Wait, kind.Wait)
		}
	case *allotv1.Decision_Eviction:
		if c.mustEvict(kind.Eviction) {
			tell(c.handler.Evict, kind.Eviction)
		}
	case *allotv1.Decision_Memo:
		if c.keepMemo(kind.Memo) {
			tell(c.handler.Memo, kind.Memo)
		}
	case *allotv1.Decision_ApplicationEnded:
		if c.endRun(kind.ApplicationEnded.Id) {
			tell(c.handler.ApplicationEnded, kind.ApplicationEnded.Id)
		}
	case *allotv1.Decision_GangStatus:
		tell(c.handler.GangStatus, kind.GangStatus)
	case *allotv1.Decision_NodeHold:
		tell(c.handler.NodeHold, kind.NodeHold)
	case *allotv1.Decision_Notice:
		tell(c.handler.Notice, kind.Notice)
	case *allotv1.Decision_ConfigurationResult:
		tell(c.handler.ConfigurationResult, kind.ConfigurationResult)
	case *allotv1.Decision_Rejection:
		r := kind.Rejection
		c.options.Log.Warn("The core rejected an update", zap.String("kind", r.Kind), zap.String("id", r.Id), zap.String("reason", r.Reason))
		tell(c.handler.Rejection, r)
	case *allotv1.Decision_Heartbeat:
		if c.handler.Idle != nil && c.sentAllBy(kind.Heartbeat.IdleAfter) {
			c.handler.Idle()
		}
	case *allotv1.Decision_Ready:
		if c.handler.Ready != nil {
			c.handler.Ready()
		}
	}
}

func (c *Client) place(decision plainPlacement) {
	c.mu.Lock()
	placement, stands := c.offer(c.pods.find(decision.pod), string(decision.node), decision.id)
	c.mu.Unlock()
	if stands {
		c.handler.Place(placement)
	}
}

func (c *Client) placeGang(decision *allotv1.GangPlacement) {
	gang := GangPlacement{Application: decision.ApplicationId, Missing: decision.MissingMembers}
	gang.Placements = make([]Placement, 0, len(decision.Placements))
	c.mu.Lock()
	for _, member := range decision.Placements {
		if placement, stands := c.offer(c.pods.get(member.PodKey), member.Node, member.Id); stands {
			gang.Placements = append(gang.Placements, placement)
		}
	}
	known := c.application(gang.Application) != nil
	c.mu.Unlock()
	if known {
		tell(c.handler.PlaceGang, gang)
	}
}

// keepWaiting drops from wait the pods that no longer wait, and says whether any are left.
func (c *Client) keepWaiting(wait *allotv1.Wait) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	wait.PodKeys = slices.DeleteFunc(wait.PodKeys, func(key string) bool {
		p := c.pods.get(key)
		if p == nil || p.state != waiting {
			return true
		}
		p.refusal = nil // The core has it as waiting, so it has seen any refusal.
		return false
	})
	return len(wait.PodKeys) > 0
}

// mustEvict says whether the shim has a pod to end. One that is only on offer is handed back.
func (c *Client) mustEvict(eviction *allotv1.Eviction) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pods.get(eviction.PodKey)
	if p != nil && p.state == offered {
		c.refuse(p, eviction.Message, nil)
	}
	return p != nil && p.state != waiting
}

func (c *Client) keepMemo(memo *allotv1.Memo) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	app := c.application(memo.ApplicationId)
	if app != nil {
		app.memo = memo
	}
	return app != nil
}

// endRun answers ApplicationEnded, and says whether the application was known.
func (c *Client) endRun(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	app := c.application(id)
	switch {
	case app == nil:
		return false
	case app.pods == 0:
		c.removeApplication(app)
	default:
		if _, err := c.beginRun(app); err != nil {
			c.options.Log.Error("Cannot void a memo", zap.String("application", id), zap.Error(err))
		}
	}
	return true
}
