package session

import (
	"context"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what should happen at once, on a machine that may be very busy.
const patience = time.Minute

// shim is a client whose decisions a test reads from channels.
type shim struct {
	*Client
	t      *testing.T
	placed chan Placement
	gangs  chan GangPlacement
	waits  chan *allotv1.Wait
	evicts chan *allotv1.Eviction
	ended  chan string
	cores  chan string
	lost   chan error
	ready  chan struct{}
	idle   chan struct{}
}

func channel[T any](into *chan T) func(T) {
	*into = make(chan T, 10_000)
	return func(news T) { *into <- news }
}

func newShim(t *testing.T, cores ...string) *shim {
	s := &shim{t: t}
	ready, idle := channel(&s.ready), channel(&s.idle)
	s.Client = New(Options{Cores: cores, ShimID: "test"}, Handler{
		Place: channel(&s.placed), PlaceGang: channel(&s.gangs), Wait: channel(&s.waits), Evict: channel(&s.evicts),
		ApplicationEnded: channel(&s.ended), Connected: channel(&s.cores), Disconnected: channel(&s.lost),
		Ready: func() { ready(struct{}{}) }, Idle: func() { idle(struct{}{}) },
		Rejection: func(r *allotv1.Rejection) { t.Errorf("the core rejected %v", r) },
	})
	return s
}

// newLinkedShim reaches a core of its own through a link that the test controls.
func newLinkedShim(t *testing.T) (*shim, *testprocess.Proxy) {
	link := testprocess.NewProxy(t, startCore(t))
	return newShim(t, link.Addr()), link
}

func startCore(t *testing.T) string { return servertest.Start(t, server.Options{}).Addr }

// run connects until the test ends, and waits for the first session.
func (s *shim) run() {
	s.t.Helper()
	runClient(s.t, s.Client)
	next(s.t, s.ready)
}

func runClient(tb testing.TB, c *Client) {
	ctx, stop := context.WithCancel(tb.Context())
	done := make(chan error)
	go func() { done <- c.Run(ctx, 0) }()
	tb.Cleanup(func() {
		stop()
		check(tb, <-done)
	})
}

func next[T any](tb testing.TB, from <-chan T) T {
	tb.Helper()
	select {
	case news := <-from:
		return news
	case <-time.After(patience):
		var none T
		tb.Fatalf("no %T came", none)
		return none
	}
}

// settle waits until the core has said all that it will.
func (s *shim) settle() {
	s.t.Helper()
	for len(s.idle) > 0 {
		<-s.idle
	}
	next(s.t, s.idle)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func cores(tb testing.TB, n int64) Shape {
	shape, err := NewShape(map[string]int64{"vcore": n * 1000}, nil)
	check(tb, err)
	return shape
}

func (s *shim) node(name string, cores int64) {
	check(s.t, s.SetNode(&allotv1.Node{Name: name, Capacity: map[string]int64{"vcore": cores * 1000}}))
}

func (s *shim) job(id, queue string) *Application {
	app, err := s.SetApplication(&allotv1.Application{Id: id, Queue: queue, User: "ana", Tags: map[string]string{"namespace": "team"}})
	check(s.t, err)
	return app
}

func (s *shim) pod(key string, app *Application, size int64) {
	check(s.t, s.SetPod(&allotv1.Pod{Key: key}, app, cores(s.t, size)))
}

func (s *shim) queues(children string) {
	text := fmt.Sprintf(`partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [%s]}]}]`, children)
	check(s.t, s.Configure(&allotv1.Configuration{QueuesYaml: text}))
}

// begin takes the next placement, which must be for the pod.
func (s *shim) begin(pod string) Placement {
	s.t.Helper()
	p := next(s.t, s.placed)
	if p.Pod != pod || !s.Begin(p) {
		s.t.Fatalf("got a placement of %s, and wanted to begin one of %s", p.Pod, pod)
	}
	return p
}

func (s *shim) expectWait(pod string, reason allotv1.WaitReason) {
	s.t.Helper()
	if w := next(s.t, s.waits); len(w.PodKeys) != 1 || w.PodKeys[0] != pod || w.Reason != reason {
		s.t.Fatalf("got %v, and wanted %s to wait for %v", w, pod, reason)
	}
}
