package console

import (
	"context"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// Explain says why the pod or the application of the request waits.
func (c *Console) Explain(ctx context.Context, request *allotv1.ExplainRequest) error {
	if err := c.readable(); err != nil {
		return err
	}
	request.Partition = c.partition
	response, err := c.Client.Explain(ctx, request)
	if err != nil {
		return c.failed(err, "`allot get apps --waiting` lists what waits, and `allot get apps ID` the pods of one. A pod is named as NAMESPACE/NAME.")
	}
	if c.forPrograms() {
		return c.document(response)
	}
	x, s := response.GetExplanation(), c.screen()
	if x.GetWaiting() {
		s.line(styled(present.Reason(x.GetReason())+":", yellow), styled(x.GetMessage(), bold))
	} else {
		s.line(styled(present.Sentence(x.GetMessage()), bold))
	}
	s.section("", facts(x))
	s.section("Limit of "+present.LimitOwner(x.GetLimit()), shortfalls(x.GetLimit()))
	s.section("Of "+present.Count(x.GetNodes().GetTotal(), "node"), causes(x.GetNodes()))
	s.section("Members of the gang", members(x.GetGang()))
	remedies := newTable()
	for _, remedy := range x.GetRemedies() {
		remedies.add(text("• " + present.Sentence(remedy)))
	}
	s.section("What would unblock it", remedies)
	return c.show(s)
}

func facts(x *allotv1.Explanation) *table {
	t := newTable()
	add := func(label, fact string) {
		if fact != "" {
			t.add(styled(label, faint), text(fact))
		}
	}
	if x.GetApplicationId() != "" {
		add("Application", x.GetApplicationId()+" ("+x.GetApplicationState()+"; "+present.Pods(x.GetPlacedPods(), x.GetWaitingPods())+")")
	}
	add("Queue", x.GetQueue())
	add("User", x.GetUser())
	if pod := x.GetPod(); pod != nil {
		add("Pod", present.PodName(pod))
		add("Size", present.Amounts(pod.GetResource()))
		add("Age", present.Age(pod.GetCreateTime()))
		add("Node", pod.GetNode())
	}
	add("Place in line", present.PlaceInLine(x.GetLine()))
	held := present.HeldNodes(x)
	nodes := strings.Join(held.Shown, ", ")
	if held.More > 0 {
		nodes += " and " + present.Number(held.More) + " more"
	}
	add("Room held on", nodes)
	if x.GetGang() != nil {
		add("Gang", present.Gang(x.GetGang()))
	}
	add("Preemption", present.Preemption(x.GetPreemption()))
	return t
}

func shortfalls(limit *allotv1.BlockingLimit) *table {
	t := newTable("resource", "use", "used", "max", "needs", "short-by")
	for _, s := range limit.GetShortfalls() {
		g := present.ShortfallGauge(s)
		t.add(text(g.Resource), bar(g, barWidth), text(g.Format(g.Used)), text(g.Format(g.Scale)),
			text(g.Format(s.GetNeed())), styled(g.Format(s.GetShortBy()), red))
	}
	return t
}

func causes(nodes *allotv1.BlockingNodes) *table {
	t := newTable()
	for _, cause := range nodes.GetCauses() {
		t.add(bar(present.CauseGauge(cause, nodes), barWidth), number(cause.GetNodes()), text(present.Cause(cause)))
	}
	return t
}

func members(gang *allotv1.GangInfo) *table {
	t := newTable("task-group", "needs", "placed", "missing")
	for _, group := range gang.GetGroups() {
		t.add(text(group.GetName()), number(group.GetMinMembers()), number(group.GetPlaced()), waiting(group.GetMissing()))
	}
	return t
}
