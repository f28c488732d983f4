package console

import (
	"cmp"
	"context"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/internal/present"
)

// Applications lists those in the given state that match the request.
func (c *Console) Applications(ctx context.Context, request *allotv1.ListApplicationsRequest, inState string) error {
	if inState == "" && request.GetWaiting() {
		inState = "waiting"
	}
	if err := present.FilterByState(request, inState); err != nil {
		return err
	}
	if err := c.readable(); err != nil {
		return err
	}
	request.Partition, request.Queue, request.Subtree = c.partition, present.QueuePath(request.GetQueue()), true
	request.MaxPods, request.Explain = c.podsToList(), !c.forPrograms()
	stream, err := c.Client.ListApplications(ctx, request)
	return list(c, stream, err, queuesAdvice, func(whole *allotv1.ListApplicationsResponse) error {
		apps := whole.GetApplications()
		t := newTable("id", "queue", "user", "state", "pods", "waiting", quantity.VCore, quantity.Memory, "age", "waits-for")
		for _, app := range apps {
			why := present.Reason(app.GetWaitReason())
			if c.Format == Wide {
				why = cmp.Or(app.GetWaitMessage(), app.GetRejectedMessage())
			}
			t.add(append(applicationRow(app), styled(why, yellow))...)
		}
		return c.showList(t, "application", len(apps), whole.GetTotal())
	})
}

func applicationRow(app *allotv1.ApplicationInfo) []cell {
	return []cell{
		text(app.GetId()), text(app.GetQueueName()), text(app.GetUser()), state(app.GetState()),
		number(app.GetPlacedPods()), waiting(app.GetWaitingPods()),
		amount(app.GetUsedResource(), quantity.VCore), amount(app.GetUsedResource(), quantity.Memory), text(present.Age(app.GetSubmissionTime())),
	}
}

func amount(amounts map[string]int64, resource string) cell {
	return text(quantity.Format(resource, amounts[resource]))
}

// Application shows one application, live or finished, with its pods.
func (c *Console) Application(ctx context.Context, id string) error {
	if err := c.readable(); err != nil {
		return err
	}
	response, err := c.Client.GetApplication(ctx, &allotv1.GetApplicationRequest{Partition: c.partition, Id: id, Finished: true})
	if err != nil {
		return c.failed(err, "`allot get apps --state all --search TEXT` finds one by a part of its ID.")
	}
	if c.forPrograms() {
		return c.document(response)
	}
	app, s := response.GetApplication(), c.screen()
	t := newTable("id", "queue", "user", "state", "pods", "waiting", quantity.VCore, quantity.Memory, "age")
	t.add(applicationRow(app)...)
	s.table(t)
	pods := newTable("pod", "state", "node", "task-group", "priority", "age", "size")
	for _, p := range present.ByName(app.GetRequests()) {
		pods.add(text(present.PodName(p)), state("Waiting"), text(""), text(p.GetTaskGroupName()),
			number(int64(p.GetPriority())), text(present.Age(p.GetRequestTime())), text(present.Amounts(p.GetResource())))
	}
	for _, p := range present.ByName(app.GetAllocations()) {
		pods.add(text(present.PodName(p)), state(present.PodState(p)), text(p.GetNodeId()), text(p.GetTaskGroupName()),
			number(int64(p.GetPriority())), text(present.Age(p.GetRequestTime())), text(present.Amounts(p.GetResource())))
	}
	s.section("", pods)
	defer c.note(present.Sentence(app.GetRejectedMessage()))
	return c.show(s)
}
