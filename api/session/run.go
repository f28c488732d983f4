package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/wire"
)

const (
	protocolVersion = 1

	// The pause after each round of the cores doubles from minBackoff to maxBackoff.
	minBackoff = 20 * time.Millisecond
	maxBackoff = time.Second
	// steadySession is how long a session must last for the back-off to start over.
	steadySession = time.Second

	// welcomeLimit is how long the only core may take to answer.
	welcomeLimit = 10 * time.Second
	// failoverLimit is how long a core may be silent when there is another to turn to.
	failoverLimit = 2 * time.Second
)

var errSilent = errors.New("the core has gone silent")

// Run keeps a session open until ctx ends or Finish is called, and calls the handler. Call it once the
// shim has declared all that exists, since the core schedules on what the snapshot
// says. epoch is the shim's leadership term, or 0 for a shim without replicas. After
// it has returned, Run may be called again for another term.
//
// The error is nil unless the options are unusable.
func (c *Client) Run(ctx context.Context, epoch uint64) error {
	cores := c.options.Cores
	if err := c.options.check(); err != nil {
		return err
	}
	hello, err := encode(&allotv1.Hello{
		ShimId: c.options.ShimID, Partition: c.options.Partition, Epoch: epoch, ProtocolVersion: protocolVersion,
		Features: c.handler.features(), ClusterId: c.options.ClusterID, BuildInformation: c.options.BuildInformation,
	})
	if err != nil {
		return err
	}
	failures, backoff := 0, minBackoff
	for attempt := 0; ; attempt++ {
		s := session{Client: c, core: cores[attempt%len(cores)]}
		cause := s.run(ctx, hello)
		tell(c.handler.Disconnected, cause)
		if c.endFinishing() || ctx.Err() != nil {
			return nil
		}
		if !s.opened.IsZero() && time.Since(s.opened) >= steadySession {
			failures, backoff = 0, minBackoff
		}
		failures++
		// A core that stays away is logged ever more seldom.
		if failures&(failures-1) == 0 {
			c.options.Log.Warn("No session with the core; trying again", zap.String("core", s.core), zap.Int("attempts", failures), zap.Error(cause))
		}
		if failures%len(cores) == 0 {
			select {
			case <-time.After(backoff):
				backoff = min(2*backoff, maxBackoff)
			case <-ctx.Done():
				return nil
			}
		}
	}
}

// Finish makes Run return as soon as the core has applied every update so far, or the
// attempt to tell it has failed. Ending Run's context instead may lose the last updates.
func (c *Client) Finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finishing = true
	if c.link != nil {
		c.link.wakeSender()
	}
}

// endFinishing reports whether Finish has been called, and forgets it for the next Run.
func (c *Client) endFinishing() (was bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was, c.finishing = c.finishing, false
	return was
}

// check finds what no further attempt would mend, such as a missing certificate file. It does not connect.
func (o *Options) check() error {
	if len(o.Cores) == 0 {
		return errors.New("no core address is given")
	}
	for _, core := range o.Cores {
		conn, err := o.Transport.Dial(core)
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	return nil
}

// session is one attempt to talk to one core.
type session struct {
	*Client
	core   string
	opened time.Time
	stream grpc.ClientStream
	// watchdog ends the session. It runs only while the client waits for the core, so a slow handler does not set it off.
	watchdog *time.Timer
}

// run returns why the session ended.
func (s *session) run(ctx context.Context, hello []byte) error {
	// A connection of its own keeps gRPC's back-off and a stalled socket out of the next attempt.
	conn, err := s.options.Transport.Dial(s.core)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s.watchdog = time.AfterFunc(s.patience(welcomeLimit), func() { end(errSilent) })
	defer s.watchdog.Stop()

	if s.stream, err = allotv1.NewSchedulerServiceClient(conn).Session(ctx, grpc.ForceCodecV2(verbatim{})); err != nil {
		return causeOf(ctx, err)
	}
	configuration, decisions, err := s.greet(hello)
	if err != nil {
		return causeOf(ctx, err)
	}
	silenceLimit := time.Duration(decisions[0].GetWelcome().SilenceLimitMillis) * time.Millisecond

	s.opened = time.Now()
	s.options.Log.Info("Connected to the core", zap.String("core", s.core))
	tell(s.handler.Connected, s.core)
	l := &link{wake: make(chan struct{}, 1), end: end, limit: math.MaxInt, requests: 1, lastNews: 1}
	s.open(l, configuration)
	defer s.close(l)
	sender.Go(func() { s.transmit(ctx, l, s.stream, silenceLimit/4) })
	return causeOf(ctx, s.receive(decisions, s.patience(silenceLimit)))
}

// greet sends Hello. It returns the configuration that went with it, and the core's first batch.
func (s *session) greet(hello []byte) (configuration []byte, decisions []*allotv1.Decision, err error) {
	s.mu.Lock()
	configuration = s.configuration
	s.mu.Unlock()
	var more []byte
	if configuration != nil {
		more = wire.AppendText(nil, wire.HelloConfiguration, configuration)
	}
	_ = s.stream.SendMsg(request(updateHello, hello, more)) // Recv reports the cause of a failure.
	var encoded []byte
	err = s.stream.RecvMsg(&encoded)
	s.watchdog.Stop()
	response := &allotv1.SessionResponse{}
	if err := cmp.Or(err, proto.Unmarshal(encoded, response)); err != nil {
		return nil, nil, err
	}
	if len(response.Decisions) == 0 || response.Decisions[0].GetWelcome().GetSilenceLimitMillis() == 0 {
		return nil, nil, fmt.Errorf("%s did not answer Hello with a Welcome", s.core)
	}
	return configuration, response.Decisions, nil
}

// open queues the snapshot, behind which all later updates go.
func (s *session) open(l *link, greetedWith []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = l
	if !bytes.Equal(s.configuration, greetedWith) {
		s.send(updateConfiguration, s.configuration)
	}
	s.sendSnapshot()
	l.limit = l.backlog + maxBacklog
}

func (s *session) close(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = nil
	l.releasePace()
	s.dropOffers()
}

// receive handles the core's first batch, and then each that follows.
func (s *session) receive(first []*allotv1.Decision, patience time.Duration) (err error) {
	for _, decision := range first {
		s.handle(decision)
	}
	for response := []byte(nil); err == nil; {
		s.watchdog.Reset(patience)
		err = s.stream.RecvMsg(&response)
		s.watchdog.Stop()
		if err == nil {
			s.Batch(func() { err = s.handleAll(response) })
		}
	}
	return err
}

func (s *session) patience(limit time.Duration) time.Duration {
	if len(s.options.Cores) > 1 {
		return min(limit, failoverLimit)
	}
	return limit
}

// causeOf prefers the reason that the client had for ending a session to gRPC's "canceled".
func causeOf(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
