package server

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/internal/version"
	"github.com/allot-scheduler/allot/internal/wire"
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
	// response is the encoded batch, and item room to encode one decision in.
	response, item []byte
}

func (s *session) send() {
	select {
	case s.sending <- struct{}{}:
		defer func() { <-s.sending }()
	default:
		return // The session is over already.
	}
	w := &sender{session: s}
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
	defer func() { w.outbox.done(weight, notices) }()
	for ; len(decisions) > 0 && weight < responseWeight && len(w.response) < wire.BatchBytes; decisions = decisions[1:] {
		d := &decisions[0]
		weight += int(d.weight)
		if d.isNotice {
			notices++
		}
		if d.build == nil {
			w.addPlacement(d.placement)
		} else if err := w.add(d.build()); err != nil {
			return nil, err
		}
	}
	return decisions, w.flush()
}

func (w *sender) addPlacement(p engine.Placement) {
	w.item = wire.AppendInteger(w.item[:0], wire.PlacementID, uint64(p.ID))
	w.item = wire.AppendText(wire.AppendText(w.item, wire.PlacementPod, p.Pod), wire.PlacementNode, p.Node)
	w.response = wire.AppendToBatch(w.response, wire.ResponseDecisions, wire.DecisionPlacement, w.item, nil)
}

func (w *sender) add(decision *allotv1.Decision) (err error) {
	w.item, err = proto.MarshalOptions{}.MarshalAppend(w.item[:0], decision)
	w.response = wire.AppendText(w.response, wire.ResponseDecisions, w.item)
	return err
}

func (w *sender) sendOne(decision *allotv1.Decision) error {
	if err := w.add(decision); err != nil {
		return err
	}
	return w.flush()
}

// flush sends the response. gRPC has encoded it by the time that SendMsg returns.
func (w *sender) flush() error {
	// A shim that has been replaced must hear no more decisions.
	if err := w.ctx.Err(); err != nil {
		return err
	}
	// A message writes its unknown fields as they are.
	var response allotv1.SessionResponse
	response.ProtoReflect().SetUnknown(w.response)
	w.writing.Store(true)
	err := w.stream.SendMsg(&response)
	w.writing.Store(false)
	w.sent.Store(true)
	w.response = w.response[:0]
	return err
}
