package ui

import (
	"cmp"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

const applicationsPerPage, podsPerPage = 25, 50

type applicationList struct {
	Rows  []*allotv1.ApplicationInfo
	Pager Pager
}

func loadApplications(v *visit) (applicationList, error) {
	request := &allotv1.ListApplicationsRequest{
		Search: v.typed("search"), Queue: v.Param("queue"), Subtree: true, User: v.Param("user"), Order: cmp.Or(v.Param("order"), "newest"),
	}
	if err := present.FilterByState(request, v.Param("state")); err != nil {
		return applicationList{}, badRequest(err)
	}
	return v.applicationList(request)
}

// applicationList loads the page of those that match.
func (v *visit) applicationList(request *allotv1.ListApplicationsRequest) (applicationList, error) {
	w := v.window(applicationsPerPage)
	request.Limit, request.Offset = w.size, w.offset()
	response, err := v.applications(request)
	return applicationList{response.GetApplications(), v.pager(w, response.GetTotal())}, err
}

// applications lists them with why they wait, and without their pods.
func (v *visit) applications(request *allotv1.ListApplicationsRequest) (*allotv1.ListApplicationsResponse, error) {
	request.Partition, request.MaxPods, request.Explain = v.Partition, new(uint32(0)), true
	return present.Collect(v.client.ListApplications(v.ctx, request))
}

type applicationPage struct {
	Application *allotv1.ApplicationInfo
	// Explanation is nil once the application has finished.
	Explanation *allotv1.Explanation
	// ShowsWaiting says which of its two lists of pods is shown.
	ShowsWaiting bool
	Pager        Pager
	Events       []present.Event
}

func loadApplication(v *visit) (p applicationPage, err error) {
	id, w := v.Param("id"), v.window(podsPerPage)
	response, err := v.client.GetApplication(v.ctx, &allotv1.GetApplicationRequest{
		Partition: v.Partition, Id: id, Finished: true, MaxPods: &w.size, PodOffset: w.offset(),
	})
	if err != nil {
		return p, err
	}
	v.Title, p.Application = id, response.GetApplication()
	present.ByName(p.Application.GetRequests())
	present.ByName(p.Application.GetAllocations())
	total := p.Application.GetPlacedPods()
	if p.ShowsWaiting = v.Param("pods") == "waiting" || v.Param("pods") == "" && p.Application.GetWaitingPods() > 0; p.ShowsWaiting {
		total = p.Application.GetWaitingPods()
	}
	p.Pager = v.pager(w, total)
	if p.Application.GetFinishedTime() == 0 || p.Application.GetWaitingPods() > 0 {
		explained, err := v.client.Explain(v.ctx, &allotv1.ExplainRequest{Partition: v.Partition, Application: id})
		if err != nil {
			return p, err
		}
		p.Explanation = explained.GetExplanation()
	}
	p.Events, err = v.eventsOf(id)
	return p, err
}

type explanationPage struct {
	Explanation *allotv1.Explanation
	// Without an explanation, Missing says why and Similar has applications that may have been meant.
	Missing string
	Similar applicationList
	Events  []present.Event
}

// loadExplanation serves both the links to pods and the search box, which takes either kind of name.
func loadExplanation(v *visit) (p explanationPage, err error) {
	request := &allotv1.ExplainRequest{Partition: v.Partition, Pod: v.Param("pod"), Name: v.typed("name")}
	if v.Title = cmp.Or(request.GetPod(), request.GetName()); v.Title == "" {
		return p, badRequest(errors.New("name a pod or an application to explain"))
	}
	response, err := v.client.Explain(v.ctx, request)
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		p.Missing = status.Convert(err).Message()
		if p.Similar, err = v.applicationList(&allotv1.ListApplicationsRequest{Search: v.Title, State: "all"}); err == nil {
			// They are all that is left of a pod that has ended.
			p.Events, err = v.eventsOf(v.Title)
		}
		return p, err
	}
	if err != nil {
		return p, err
	}
	p.Explanation = response.GetExplanation()
	subject := p.Explanation.GetApplicationId()
	if pod := p.Explanation.GetPod(); pod != nil && request.GetName() != subject {
		v.Title, subject = present.PodName(pod), pod.GetKey()
	}
	p.Events, err = v.eventsOf(subject)
	return p, err
}
