package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func TestADeletionThatCrossesAPlacementLeavesNothingBehind(t *testing.T) {
	// The node, the queue and the user each have room for exactly one pod.
	const tight = `partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [
  {name: a, resources: {max: {vcore: 1}}, limits: [{users: [ana], maxresources: {vcore: 1}}]}]}]}]`
	// Before: no decision is made. Then the shim removes, refuses or binds.
	for _, order := range []string{"before", "remove", "remove refuse", "refuse remove", "bind remove", "bind remove refuse", "bind refuse remove", "remove remove"} {
		t.Run(order, func(t *testing.T) {
			clock := servertest.NewClock()
			core := start(t, server.Options{Clock: clock})
			s := ready(t, core.Addr, configured(tight), node("n", 1), app("job"))
			bound, refusal := pod("p", "job"), &pb.Refusal{PodKey: "p"}
			if order == "before" {
				s.send(pod("p", "job"), &pb.RemovePod{Key: "p"})
			} else {
				s.send(pod("p", "job"))
				bound.Node, refusal.PlacementId = "n", next(s, (*pb.Decision).GetPlacement).Id
				for word := range strings.FieldsSeq(order) {
					s.send(map[string]protoreflect.ProtoMessage{"remove": &pb.RemovePod{Key: "p"}, "refuse": refusal, "bind": bound}[word])
				}
			}
			s.wantNoPlacement()
			clock.Advance(30 * time.Second)
			if got := next(s, (*pb.Decision).GetApplicationEnded); got.Id != "job" {
				t.Errorf("got %v", got)
			}
			s.send(app("next"), pod("q", "next"))
			s.wantPlaced("q")
			explain(t, core, "q")
		})
	}
}

func TestNodesComeAndGoWhileRepliesAreLate(t *testing.T) {
	t.Parallel()
	const nodes, leaving, wanted = 200, 50, 600
	core := start(t, server.Options{})
	proxy := testprocess.NewProxy(t, core.Addr)
	proxy.Set(testprocess.Faults{ReplyDelay: 100 * time.Millisecond})
	s := ready(t, proxy.Addr(), &pb.Hello{}, app("job"))
	gone, running, made := map[string]bool{}, map[string][]string{}, 0
	create := func() protoreflect.ProtoMessage {
		made++
		return pod(fmt.Sprint("p", made), "job")
	}
	for i := range nodes {
		s.send(node(fmt.Sprint("n", i), 4), create(), create(), create())
	}
	for count, seen := 0, 0; count < wanted; seen++ {
		// Nodes go while placements on them are on the way.
		if name := fmt.Sprint("n", 4*len(gone)); seen%5 == 0 && len(gone) < leaving {
			gone[name] = true
			s.send(&pb.RemoveNode{Name: name})
			for _, key := range running[name] {
				s.send(&pb.RemovePod{Key: key}, create())
				count--
			}
			delete(running, name)
		}
		placed := next(s, (*pb.Decision).GetPlacement)
		if gone[placed.Node] {
			s.send(&pb.Refusal{PodKey: placed.PodKey, PlacementId: placed.Id, Reason: "the node is gone"})
			continue
		}
		if running[placed.Node] = append(running[placed.Node], placed.PodKey); len(running[placed.Node]) > 4 {
			t.Fatalf("%s has %v", placed.Node, running[placed.Node])
		}
		count++
	}
	if s.wantNoPlacement(); len(running) != nodes-leaving {
		t.Errorf("%d nodes run pods", len(running))
	}
	explain(t, core, "")
}

func TestPodsFinishWhileTheFileReloadsAndReadersPoll(t *testing.T) {
	t.Parallel()
	const count, leaves, reloads = 10_000, 4, 5
	tree := func(limit int) string {
		return fmt.Sprintf(`partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [
  {name: p, resources: {max: {vcore: %d}}, queues: [{name: l0}, {name: l1}, {name: l2}, {name: l3}]}]}]}]`, limit)
	}
	path := newFile(t, tree(100))
	core := start(t, server.Options{ConfigFile: path})
	s := ready(t, core.Addr, &pb.Hello{}, node("n", 1000))
	p := partition(t, core, "default")

	polling, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 4 {
		readers.Go(func() {
			for ; polling.Err() == nil; time.Sleep(time.Millisecond) {
				if err := p.Read(t.Context(), func(e *engine.Engine, _ *event.Ring) { e.ExplainApplication("l0") }); err != nil {
					t.Errorf("a reader got %v", err)
				}
			}
		})
	}
	for i := range leaves {
		job := app(fmt.Sprint("l", i))
		job.Queue = "root.p." + job.Id
		s.send(append([]protoreflect.ProtoMessage{job}, pods(job.Id, 0, count/leaves)...)...)
	}
	for finished, saved := 0, uint64(1); finished < count; {
		if finished >= int(saved-1)*count/reloads {
			eventually(t, "the last save is in force", func() bool { return p.Status().Counters.Reloads == saved })
			rewrite(t, path, tree(int(50+saved%2*200+saved)))
			saved++
		}
		removals := []protoreflect.ProtoMessage{&pb.RemovePod{Key: next(s, (*pb.Decision).GetPlacement).PodKey}}
		for _, placed := range all(s, (*pb.Decision).GetPlacement) {
			removals = append(removals, &pb.RemovePod{Key: placed.PodKey})
		}
		s.send(removals...)
		finished += len(removals)
	}
	// Only a queue and a node that are entirely free have room for this.
	rewrite(t, path, tree(1000))
	s.send(shape(2, 1000), &pb.Pod{Key: "whole", ApplicationId: "l0", ShapeId: 2})
	s.wantPlaced("whole")
	explain(t, core, "whole")
}
