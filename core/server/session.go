package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/config"
)

const (
	protocolVersion = 1
	// silenceChecks is how often, within the silence limit, the shim is listened for.
	silenceChecks = 4
	// maxHeartbeatInterval lets a shim that has another core to turn to give up on this one soon.
	maxHeartbeatInterval = 500 * time.Millisecond
)

var (
	errStopping = status.Error(codes.Unavailable, ErrStopped.Error())
	// errFinished ends a session whose shim closed its side and has been sent everything.
	errFinished = errors.New("the shim closed the session")
)

// scheduler serves the scheduler interface.
type scheduler struct {
	allotv1.UnimplementedSchedulerServiceServer
	server *Server
}

// session is one stream from a shim.
type session struct {
	stream grpc.ServerStream
	// ctx ends with the session. Its cause is the status that the shim gets.
	ctx          context.Context
	end          context.CancelCauseFunc
	silenceLimit time.Duration

	inputs    chan *input
	inputRoom *semaphore.Weighted
	outbox    *outbox
	// sending holds a token while the sender runs.
	sending chan struct{}
	// heard and sent say that a batch has moved since the last check for silence.
	heard, sent atomic.Bool
	// listening and writing say that the receiver and the sender wait for the shim, not for the partition.
	listening, writing atomic.Bool

	// These are set by a valid Hello.
	hello     *allotv1.Hello
	features  featureSet
	partition *Partition
	log       *zap.Logger
	// noisy is for what a shim can cause at any rate.
	noisy *zap.Logger
}

// Session only keeps watch. Reading and writing can block on the shim, and nothing
// but the return of this method interrupts them, so they have goroutines of their own.
func (sc scheduler) Session(stream allotv1.SchedulerService_SessionServer) error {
	s := &session{
		stream: stream, silenceLimit: sc.server.options.SilenceLimit,
		inputs: make(chan *input, inputDepth), inputRoom: semaphore.NewWeighted(inputBytes), sending: make(chan struct{}, 1),
	}
	s.ctx, s.end = context.WithCancelCause(stream.Context())
	defer context.AfterFunc(sc.server.ctx, func() { s.end(errStopping) })()
	go s.receive(sc.server)
	s.watch()
	s.linger()
	if err := context.Cause(s.ctx); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

func (s *session) hasEnded() bool { return s.ctx.Err() != nil }

// watch returns when the session has ended, and ends one whose shim has stalled. It
// counts checks, not time, so that a pause of the core itself is not held against the shim.
func (s *session) watch() {
	ticker := time.NewTicker(s.silenceLimit / silenceChecks)
	defer ticker.Stop()
	for silent, deaf := 0, 0; ; {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		heard, sent, listening := s.heard.Swap(false), s.sent.Swap(false), s.listening.Load()
		if silent++; heard || !listening {
			silent = 0
		}
		if deaf++; heard || listening || sent || !s.writing.Load() {
			deaf = 0
		}
		switch silenceChecks {
		case silent:
			s.end(status.Errorf(codes.DeadlineExceeded, "the shim has been silent for %v; send a Heartbeat when there is nothing else", s.silenceLimit))
		case deaf:
			s.end(status.Errorf(codes.DeadlineExceeded, "the shim has read no decision for %v, and too many wait for it", s.silenceLimit))
		}
	}
}

// linger waits for a sender that is blocked. The status of a session comes behind its
// decisions, so a shim that is stuck in writing learns of the end only if the
// receiver goes on reading, and it can do so only until Session returns.
func (s *session) linger() {
	for {
		select {
		case s.sending <- struct{}{}:
			return
		case <-time.After(s.silenceLimit):
			if !s.heard.Swap(false) {
				return
			}
		}
	}
}

// open makes this the session of the partition that hello names, and starts its sender.
func (s *session) open(server *Server, hello *allotv1.Hello) (err error) {
	if err := checkHello(hello); err != nil {
		return err
	}
	if s.features, err = featuresOf(hello); err != nil {
		return err
	}
	name := strings.ToLower(cmp.Or(hello.Partition, config.DefaultPartition))
	if err := transport.AuthorizePartition(s.ctx, name); err != nil {
		return err
	}
	p, err := server.ensurePartition(name)
	if err != nil {
		return err
	}
	s.hello, s.partition, s.outbox = hello, p, newOutbox(p.wake)
	who := []zap.Field{zap.String("partition", name), zap.String("shim", hello.ShimId), zap.Uint64("epoch", hello.Epoch)}
	s.log, s.noisy = server.log.Named("session").With(who...), server.noisy.With(who...)
	if failure := p.await(s.ctx, p.calls, func(l *loop) { err = l.beginSession(s) }); failure != nil {
		return errStopping
	}
	if err != nil {
		return err
	}
	s.log.Info("A session began")
	context.AfterFunc(s.ctx, func() {
		s.outbox.discard()
		s.log.Info("The session ended", zap.String("reason", status.Convert(context.Cause(s.ctx)).Message()))
	})
	go s.send()
	return nil
}

func checkHello(hello *allotv1.Hello) error {
	if hello.ProtocolVersion != protocolVersion {
		return status.Errorf(codes.FailedPrecondition, "this core speaks protocol_version %d, not %d", protocolVersion, hello.ProtocolVersion)
	}
	err := errors.Join(name{"shim_id", hello.ShimId}.check(), name{"cluster_id", hello.ClusterId}.check())
	switch {
	case err != nil:
		return status.Error(codes.InvalidArgument, err.Error())
	case len(hello.BuildInformation) > MaxSettings:
		return status.Errorf(codes.InvalidArgument, "build_information has %d entries, and the limit is %d", len(hello.BuildInformation), MaxSettings)
	case len(hello.Partition) > maxPartitionNameBytes || strings.ContainsFunc(hello.Partition, func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }):
		return status.Errorf(codes.InvalidArgument, "partition %.100q is not up to %d bytes of printable text without a slash", hello.Partition, maxPartitionNameBytes)
	}
	return nil
}

// supportedFeatures are all that this core has.
var supportedFeatures = []allotv1.Feature{
	allotv1.Feature_FEATURE_CREDIT, allotv1.Feature_FEATURE_WAITS, allotv1.Feature_FEATURE_GANGS,
	allotv1.Feature_FEATURE_EVICTION, allotv1.Feature_FEATURE_NOTICES, allotv1.Feature_FEATURE_NODE_HOLDS,
}

// featureSet has a bit for each feature that a shim named.
type featureSet uint32

func featuresOf(hello *allotv1.Hello) (featureSet, error) {
	var set featureSet
	for _, feature := range hello.Features {
		if !slices.Contains(supportedFeatures, feature) {
			return 0, status.Errorf(codes.FailedPrecondition, "this core lacks the feature %v; it has %v", feature, supportedFeatures)
		}
		set |= 1 << feature
	}
	return set, nil
}

func (f featureSet) has(feature allotv1.Feature) bool { return f&(1<<feature) != 0 }

// require refuses an update that needs a feature which the shim did not name.
func (f featureSet) require(feature allotv1.Feature) error {
	if !f.has(feature) {
		return fmt.Errorf("this needs %v, which Hello did not name", feature)
	}
	return nil
}
