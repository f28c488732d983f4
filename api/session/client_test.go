package session

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func TestABindInFlightCountsAsPlacedAndAnOfferLapses(t *testing.T) {
	t.Parallel()
	s, link := newLinkedShim(t)
	s.node("n", 2)
	app := s.job("job", "")
	for _, key := range []string{"begun", "offered", "third"} {
		s.pod(key, app, 1)
	}
	s.run()
	inFlight, offer := s.begin("begun"), next(t, s.placed)
	s.expectWait("third", allotv1.WaitReason_WAIT_REASON_NODES)

	link.Cut()
	next(t, s.ready)
	s.begin("offered")
	if s.Begin(offer) {
		t.Error("an offer of the closed session could be begun")
	}
	s.expectWait("third", allotv1.WaitReason_WAIT_REASON_NODES)

	s.Refuse(inFlight, "the bind failed")
	s.begin("third")
}

func TestARefusalWhileDisconnectedIsNotLost(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	link := testprocess.NewProxy(t, servertest.Start(t, server.Options{Clock: clock}).Addr)
	s := newShim(t, link.Addr())
	s.node("a", 1)
	s.node("b", 1)
	s.pod("p", s.job("job", ""), 1)
	s.run()
	first := s.begin("p")

	link.Set(testprocess.Faults{Down: true})
	link.Cut()
	_ = next(t, s.lost)
	s.Refuse(first, strings.Repeat("é", 3000)+"\xff", first.Node)
	link.Set(testprocess.Faults{})

	s.expectWait("p", allotv1.WaitReason_WAIT_REASON_BACKOFF)
	clock.Advance(time.Second)
	if second := s.begin("p"); second.Node == first.Node {
		t.Errorf("the pod went to %s again", first.Node)
	}
}

func TestDecisionsAboutRemovedPodsAreDroppedAndReturnTheirCredit(t *testing.T) {
	t.Parallel()
	core := servertest.Start(t, server.Options{})
	link := testprocess.NewProxy(t, core.Addr)
	s := newShim(t, link.Addr())
	s.node("n", minCredit)
	app := s.job("job", "")
	s.run()

	link.Set(testprocess.Faults{StallReplies: true})
	for i := range minCredit {
		s.pod(strconv.Itoa(i), app, 1)
	}
	// Only the replies are held back, so the core places these before it hears that they are gone.
	partition, _ := core.Partition("default")
	for deadline := time.Now().Add(patience); partition.Status().Counters.Placements < minCredit; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the core's counters are %+v", partition.Status().Counters)
		}
	}
	for i := range minCredit {
		s.RemovePod(strconv.Itoa(i))
	}
	s.pod("large", app, minCredit)
	link.Set(testprocess.Faults{})
	s.begin("large")
}

func TestTheCoreDecidesNoFasterThanTheShimBegins(t *testing.T) {
	t.Parallel()
	const pods = 1000
	s := newShim(t, startCore(t))
	s.node("n", pods)
	app := s.job("job", "")
	for i := range pods {
		s.pod(strconv.Itoa(i), app, 1)
	}
	s.run()
	s.settle()
	if len(s.placed) != minCredit {
		t.Fatalf("%d placements came before any was begun, and the window is %d", len(s.placed), minCredit)
	}
	for i := range pods {
		s.begin(strconv.Itoa(i))
	}
}

func TestTheWindowIsHalfASecondOfWork(t *testing.T) {
	var c credit
	now := time.Now()
	for _, perSecond := range []int{2000, 200, 50_000} {
		for range 5 * perSecond {
			now = now.Add(time.Second / time.Duration(perSecond))
			if c.giveBack(); c.due() {
				c.grant(now)
			}
		}
		if want := perSecond / 2; c.out < want*2/3 || c.out > want*11/10 {
			t.Errorf("at %d binds a second, %d are on credit; want about %d", perSecond, c.out, want)
		}
	}
}

func TestAStalledCoreIsLeftForAnother(t *testing.T) {
	t.Parallel()
	link, standby := testprocess.NewProxy(t, startCore(t)), testprocess.NewProxy(t, startCore(t))
	standby.Set(testprocess.Faults{Down: true}) // Or a slow machine could begin with it.
	s := newShim(t, testprocess.FreeAddress(t), link.Addr(), standby.Addr())
	s.node("n", 2)
	app := s.job("job", "")
	s.pod("before", app, 1)
	s.run()
	s.begin("before")

	link.Set(testprocess.Faults{StallRequests: true, StallReplies: true})
	standby.Set(testprocess.Faults{})
	s.pod("after", app, 1)
	s.begin("after")
	var got []string
	for len(s.cores) > 0 {
		got = append(got, <-s.cores)
	}
	if !slices.Equal(slices.Compact(got), []string{link.Addr(), standby.Addr()}) {
		t.Errorf("the sessions were with %v", got)
	}
}

func TestAMemoKeepsAnApplicationInItsQueue(t *testing.T) {
	t.Parallel()
	s, link := newLinkedShim(t)
	s.queues("{name: old}")
	s.node("n", 2)
	app := s.job("job", "root.old")
	s.pod("first", app, 1)
	s.run()
	if memo := s.begin("first").Memo; memo.GetQueue() != "root.old" {
		t.Fatalf("the placement's memo is %v", memo)
	}

	s.queues("{name: new}")
	link.Cut()
	next(t, s.ready)
	s.pod("second", app, 1)
	if memo := s.begin("second").Memo; memo.GetQueue() != "root.old" {
		t.Errorf("after the resync, the memo is %v", memo)
	}
}

func TestAnEndedApplicationIsForgottenAndItsHandleBeginsANewRun(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := newShim(t, servertest.Start(t, server.Options{Clock: clock}).Addr)
	s.node("n", 1)
	app := s.job("job", "")
	s.pod("first", app, 1)
	s.run()
	s.begin("first")
	s.RemovePod("first")
	s.pod("marker", s.job("other", ""), 1)
	s.begin("marker")

	clock.Advance(30 * time.Second)
	if id := next(t, s.ended); id != "job" || !app.ended {
		t.Fatalf("%s ended, and the client has not forgotten job", id)
	}
	s.RemovePod("marker")
	s.pod("second", app, 1)
	s.begin("second")
}

func TestEvictionRevokesAnOfferAndReachesTheShimForABoundPod(t *testing.T) {
	t.Parallel()
	s := newShim(t, startCore(t))
	s.queues("{name: low}, {name: high, resources: {guaranteed: {vcore: 2}}, properties: {preemption.delay: 1ms}}")
	s.node("n", 2)
	low := s.job("low", "root.low")
	s.pod("bound", low, 1)
	s.pod("offered", low, 1)
	s.run()
	s.begin("bound")
	offer := next(t, s.placed)

	s.pod("urgent", s.job("high", "root.high"), 2)
	s.RemovePod(next(t, s.evicts).PodKey)
	s.begin("urgent")
	if s.Begin(offer) || len(s.evicts) > 0 {
		t.Errorf("the offer still stands, or was passed on as one of %d further evictions", len(s.evicts))
	}
}

func TestAGangBeginsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := newShim(t, startCore(t))
	s.node("n", 2)
	description := &allotv1.Application{
		Id: "gang", User: "ana", Tags: map[string]string{"namespace": "team"},
		Gang: &allotv1.Gang{Hard: true, TaskGroups: []*allotv1.TaskGroup{{Name: "all", MinMembers: 2}}},
	}
	if _, err := s.SetApplication(description); !errors.Is(err, errShapeCount) {
		t.Errorf("a gang without shapes gave %v", err)
	}
	app, err := s.SetApplication(description, cores(t, 1))
	check(t, err)
	for _, key := range []string{"a", "b"} {
		check(t, s.SetPod(&allotv1.Pod{Key: key, TaskGroup: "all"}, app, cores(t, 1)))
	}
	s.run()
	members := next(t, s.gangs).Placements
	s.RemovePod(members[1].Pod)
	begun := s.Begin(members...)
	s.mu.Lock()
	defer s.mu.Unlock()
	if begun || members[0].pod.state != offered {
		t.Error("a gang that has lost a member was begun, at least in part")
	}
}

func TestShapesAreSharedAndFreed(t *testing.T) {
	t.Parallel()
	const pods = 4 * maxIdleShapes
	s := newShim(t, startCore(t))
	s.run()
	app := s.job("job", "")
	for i := range pods {
		s.pod(strconv.Itoa(i), app, int64(1+i/2))
	}
	if len(s.shapes.known) != pods/2 {
		t.Errorf("%d shapes are known for %d sizes", len(s.shapes.known), pods/2)
	}
	s.RemoveApplication("job")
	if len(s.shapes.known) > maxIdleShapes || s.pods.rows.Len() > 0 {
		t.Errorf("%d shapes and %d pods are left", len(s.shapes.known), s.pods.rows.Len())
	}
	s.node("n", 1)
	s.pod("again", app, 1)
	s.begin("again")
}

func TestAStalledCoreHoldsUpOnlyThoseWhoPace(t *testing.T) {
	t.Parallel()
	s, link := newLinkedShim(t)
	s.run()
	link.Set(testprocess.Faults{StallRequests: true})
	large := &allotv1.Node{Name: "n", Capacity: map[string]int64{"vcore": 1000}}
	grow := func(megabytes int) {
		for i := range megabytes {
			large.Attributes = map[string]string{strconv.Itoa(i): strings.Repeat("x", 1<<20)}
			check(t, s.SetNode(large))
		}
	}
	grow(10)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := s.Pace(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Pace gave %v with the link stalled", err)
	}

	s.mu.Lock()
	s.link.limit = 16 << 20
	s.mu.Unlock()
	grow(10)
	if cause := next(t, s.lost); !errors.Is(cause, errBehind) {
		t.Errorf("the session ended with %v", cause)
	}
	s.pod("p", s.job("job", ""), 1)
	link.Cut()
	link.Set(testprocess.Faults{})
	s.begin("p")
}

func TestWhatCannotGoOnTheWireIsAnError(t *testing.T) {
	c := New(Options{}, Handler{})
	for name, node := range map[string]*allotv1.Node{
		"UTF-8":           {Name: "\xff"},
		"above the limit": {Name: "n", InstanceType: strings.Repeat("x", transport.MaxRequestBytes)},
	} {
		if err := c.SetNode(node); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, and wanted an error that says %q", err, name)
		}
	}
	c = New(Options{Cores: []string{"127.0.0.1:1"}, Transport: transport.DialOptions{TokenFile: t.TempDir() + "/missing"}}, Handler{})
	if err := c.Run(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("Run with a missing token file gave %v", err)
	}
}

func TestFinishDeliversTheLastUpdates(t *testing.T) {
	t.Parallel()
	core := servertest.Start(t, server.Options{})
	s := newShim(t, core.Addr)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	rejected := 0
	s.handler.Rejection = func(*allotv1.Rejection) { rejected++ }
	s.handler.Ready = func() {
		for i := range 100 {
			s.node(strconv.Itoa(i), -1)
		}
		s.Finish()
	}
	check(t, errors.Join(s.Run(ctx, 0), ctx.Err()))
	if rejected != 100 {
		t.Errorf("the core answered %d of the last 100 updates", rejected)
	}
}
