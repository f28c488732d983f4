package server

import (
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/internal/version"
)

// These keep a response well below the 4 MiB that gRPC libraries take by default.
const (
	// responseWeight is where a response is cut.
	responseWeight = 1024
	// maxAnswerBytes is where the list of a configuration's errors is cut.
	maxAnswerBytes = 256 << 10
)

// sender is the state of the goroutine that writes a session's stream.
type sender struct {
	*session
	// response and slab are filled anew for each batch, so that a placement allocates nothing.
	response allotv1.SessionResponse
	slab     []placementMessage
}

// placementMessage is the three objects that make up the Decision of a placement.
type placementMessage struct {
	decision  allotv1.Decision
	kind      allotv1.Decision_Placement
	placement allotv1.Placement
}

func (s *session) send() {
	select {
	case s.sending <- struct{}{}:
		defer func() { <-s.sending }()
	default:
		return // The session is over already.
	}
	w := &sender{session: s, slab: make([]placementMessage, responseWeight)}
	s.end(w.run())
}

// run returns why the session should end.
func (w *sender) run() error {
	err := w.sendOne(&allotv1.Decision{Kind: &allotv1.Decision_Welcome{Welcome: &allotv1.Welcome{
		CoreVersion: version.String(), Features: supportedFeatures, SilenceLimitMillis: uint32(w.silenceLimit.Milliseconds()),
	}}})
	interval := min(maxHeartbeatInterval, w.silenceLimit/silenceChecks)
	quiet := time.NewTimer(interval)
	defer quiet.Stop()
	var decisions []decision
	for last := false; err == nil; quiet.Reset(interval) {
		if last {
			return errFinished
		}
		select {
		case <-w.outbox.filled:
			decisions, last = w.outbox.take(emptied(decisions))
			for rest := decisions; len(rest) > 0 && err == nil; {
				rest, err = w.sendSome(rest)
			}
		case <-quiet.C:
			err = w.sendOne(&allotv1.Decision{Kind: &allotv1.Decision_Heartbeat{Heartbeat: &allotv1.Heartbeat{IdleAfter: w.outbox.idle()}}})
		case <-w.ctx.Done():
			err = w.ctx.Err()
		}
	}
	return err
}

// sendSome sends one response, and returns the decisions that did not fit.
func (w *sender) sendSome(decisions []decision) ([]decision, error) {
	weight, notices := 0, 0
	for i := 0; len(decisions) > 0 && weight < responseWeight; i, decisions = i+1, decisions[1:] {
		d := &decisions[0]
		weight += int(d.weight)
		if d.isNotice {
			notices++
		}
		if d.build != nil {
			w.response.Decisions = append(w.response.Decisions, d.build())
		} else {
			w.response.Decisions = append(w.response.Decisions, w.slab[i].fill(d.placement))
		}
	}
	defer w.outbox.done(weight, notices)
	return decisions, w.flush()
}

func (m *placementMessage) fill(p engine.Placement) *allotv1.Decision {
	m.placement.Id, m.placement.PodKey, m.placement.Node = uint64(p.ID), p.Pod, p.Node
	m.kind.Placement, m.decision.Kind = &m.placement, &m.kind
	return &m.decision
}

func (w *sender) sendOne(decision *allotv1.Decision) error {
	w.response.Decisions = append(w.response.Decisions, decision)
	return w.flush()
}

// flush sends the response. gRPC has encoded it by the time that SendMsg returns.
func (w *sender) flush() error {
	// A shim that has been replaced must hear no more decisions.
	if err := w.ctx.Err(); err != nil {
		return err
	}
	w.writing.Store(true)
	err := w.stream.SendMsg(&w.response)
	w.writing.Store(false)
	w.sent.Store(true)
	clear(w.response.Decisions)
	w.response.Decisions = w.response.Decisions[:0]
	return err
}
