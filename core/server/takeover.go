package server

import (
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
)

// beginSession makes s the partition's session, unless a live one has a higher epoch.
func (l *loop) beginSession(s *session) error {
	hello := s.hello
	if live := l.session; live != nil && !live.hasEnded() && live.hello.Epoch > hello.Epoch {
		return status.Errorf(codes.FailedPrecondition, "partition %s is served by %q in epoch %d, which is above %d",
			l.partition.name, live.hello.ShimId, live.hello.Epoch, hello.Epoch)
	}
	l.endSession(status.Errorf(codes.Aborted, "%q took over partition %s in epoch %d", hello.ShimId, l.partition.name, hello.Epoch))

	l.session, l.inputs = s, s.inputs
	l.status.Shim, l.status.ClusterID, l.status.Epoch = hello.ShimId, hello.ClusterId, hello.Epoch
	l.status.BuildInformation, l.status.Features = hello.BuildInformation, hello.Features
	l.status.Since, l.status.Connected, l.status.Synced = l.server.options.Clock.Now(), true, false
	l.status.Counters.Sessions++
	l.startEngine(s)
	l.publish()
	return nil
}

// startEngine replaces the engine by an empty one that is not configured yet. s is nil for one that no shim feeds.
func (l *loop) startEngine(s *session) {
	l.output = newOutput(l, s)
	l.engine = engine.New(engine.Options{
		Features: engine.Features{
			Credit:   l.output.features.has(allotv1.Feature_FEATURE_CREDIT),
			Eviction: l.output.features.has(allotv1.Feature_FEATURE_EVICTION),
		},
		Output: l.output, Events: l.events, History: l.history, Now: l.time.now(),
	})
	l.groups = newGroups(l)
	l.unfinished, l.timed, l.applied, l.configured, l.requests = false, false, false, false, 0
}

func (l *loop) markSynced() {
	if !l.status.Synced {
		l.engine.Sync()
		l.status.Synced = true
		l.session.log.Info("The snapshot is complete", zap.Duration("took", l.server.options.Clock.Now().Sub(l.status.Since)))
	}
	l.output.ready()
}

// settleSession lets go of a session that has had its last input applied.
func (l *loop) settleSession() {
	switch {
	case l.session == nil || l.inputs != nil:
	case l.session.hasEnded():
		l.endSession(nil)
		l.publish()
	case !l.unfinished || !l.status.Synced:
		// The shim has closed its side, and has been given all that follows from what it sent.
		l.session.outbox.finish()
	}
}

// endSession leaves the engine as it is, for readers.
func (l *loop) endSession(why error) {
	if l.session == nil {
		return
	}
	l.session.end(why)
	l.session, l.inputs, l.status.Connected = nil, nil, false
	l.output.disconnect()
	l.groups.stop()
	l.alarm.cancel()
}
