package query

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/server"
)

var errNoApplication = status.Error(codes.NotFound, "Application not found")

// ListApplications implements the query service.
func (s *Service) ListApplications(request *allotv1.ListApplicationsRequest, stream grpc.ServerStreamingServer[allotv1.ListApplicationsResponse]) error {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return err
	}
	return listApplications(stream.Context(), p, request, stream.Send)
}

func listApplications(ctx context.Context, p *server.Partition, request *allotv1.ListApplicationsRequest, send func(*allotv1.ListApplicationsResponse) error) error {
	filter, err := newApplicationFilter(request)
	if err != nil {
		return err
	}
	if err := requireQueue(ctx, p, filter.queue); err != nil {
		return err
	}
	found := picker[engine.ApplicationEntry]{
		order: filter.order, request: request,
		same: func(a, b engine.ApplicationEntry) bool { return a.ID == b.ID && a.Finished == b.Finished },
	}
	all := func(e *engine.Engine) iter.Seq[engine.ApplicationEntry] {
		return e.ListApplications(filter.queue, filter.wantsFinished())
	}
	if err := readEach(ctx, p, all, func(entry *engine.ApplicationEntry, _ names) {
		if filter.admits(entry) {
			found.offer(entry)
		}
	}); err != nil {
		return err
	}

	detail := engine.Detail{Pods: maxPods(request.MaxPods), Reason: request.GetExplain()}
	var viewer *engine.Viewer
	take := func(e *engine.Engine, rest []engine.ApplicationEntry) (views []*engine.ApplicationView, taken int) {
		for viewer = e.NextViewer(viewer); taken < min(len(rest), chunkWeight) && !viewer.Done(); taken++ {
			if entry := &rest[taken]; entry.Finished != nil {
				views = append(views, entry.Finished.View())
			} else if view, ok := viewer.Application(entry.ID, detail); ok && filter.admitsState(view.State) {
				views = append(views, view)
			}
		}
		return views, taken
	}
	return inChunks(ctx, p, found.page(), take, func(views []*engine.ApplicationView, n names) error {
		chunk, pods := &allotv1.ListApplicationsResponse{Total: found.total}, newPodWriter(n)
		for _, view := range views {
			chunk.Applications = append(chunk.Applications, applicationInfo(p.Name(), view, pods))
		}
		return send(chunk)
	})
}

// requireQueue fails if a path is given and there is no such queue.
func requireQueue(ctx context.Context, p *server.Partition, path string) error {
	if path == "" {
		return nil
	}
	var exists bool
	_, err := read(ctx, p, func(e *engine.Engine) { exists = e.HasQueue(path) })
	if err == nil && !exists {
		return errNoQueue
	}
	return err
}

var activeStates = []engine.State{engine.Submitted, engine.Accepted, engine.Running, engine.Completing, engine.Failing, engine.Resuming}

// applicationFilter is a checked request for a list of applications.
type applicationFilter struct {
	*allotv1.ListApplicationsRequest
	queue string
	// states is nil for all.
	states  []engine.State
	matches func(string) bool
	order   func(a, b engine.ApplicationEntry) int
}

func newApplicationFilter(request *allotv1.ListApplicationsRequest) (f *applicationFilter, err error) {
	f = &applicationFilter{ListApplicationsRequest: request, matches: matcher(request.GetSearch())}
	if request.GetQueue() != "" {
		if f.queue, err = queuePath(request.GetQueue()); err != nil {
			return nil, err
		}
	}
	switch strings.ToLower(request.GetOrder()) {
	case "", "id":
		f.order = func(a, b engine.ApplicationEntry) int {
			return cmp.Or(strings.Compare(a.ID, b.ID), cmp.Compare(a.Submitted, b.Submitted))
		}
	case "newest":
		f.order = func(a, b engine.ApplicationEntry) int {
			if a.Submitted != b.Submitted {
				return cmp.Compare(b.Submitted, a.Submitted)
			}
			return strings.Compare(a.ID, b.ID)
		}
	default:
		return nil, status.Error(codes.InvalidArgument, "The order must be one of: id, newest")
	}
	f.states, err = statesOf(request.GetState(), request.GetStatus())
	return f, err
}

func statesOf(state, activeStatus string) ([]engine.State, error) {
	switch strings.ToLower(state) {
	case "", "active":
		if activeStatus == "" {
			return activeStates, nil
		}
		if i := slices.IndexFunc(activeStates, func(s engine.State) bool { return strings.EqualFold(s.String(), activeStatus) }); i >= 0 {
			return activeStates[i : i+1], nil
		}
		return nil, status.Error(codes.InvalidArgument, "The status must be one of: new, accepted, running, completing, failing, resuming")
	case "rejected":
		return []engine.State{engine.Rejected}, nil
	case "completed":
		return []engine.State{engine.Completed, engine.Failed}, nil
	case "all":
		return nil, nil
	default:
		return nil, status.Error(codes.InvalidArgument, "The state must be one of: active, rejected, completed, all")
	}
}

func (f *applicationFilter) wantsFinished() bool {
	return f.admitsState(engine.Completed) || f.admitsState(engine.Rejected)
}

func (f *applicationFilter) admitsState(state engine.State) bool {
	return f.states == nil || slices.Contains(f.states, state)
}

func (f *applicationFilter) admits(entry *engine.ApplicationEntry) bool {
	below, inside := strings.CutPrefix(entry.Queue, f.queue)
	return f.admitsState(entry.State) &&
		(f.queue == "" || inside && (below == "" || f.GetSubtree() && below[0] == '.')) &&
		(f.GetUser() == "" || f.GetUser() == entry.User) &&
		(!f.GetWaiting() || entry.Waiting) &&
		(f.matches(entry.ID) || f.matches(entry.Queue) || f.matches(entry.User))
}

// GetApplication implements the query service.
func (s *Service) GetApplication(ctx context.Context, request *allotv1.GetApplicationRequest) (*allotv1.GetApplicationResponse, error) {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return nil, err
	}
	var path string
	if request.GetQueue() != "" {
		if path, err = queuePath(request.GetQueue()); err != nil {
			return nil, err
		}
	}
	if err := requireQueue(ctx, p, path); err != nil {
		return nil, err
	}
	var view *engine.ApplicationView
	var found bool
	detail := engine.Detail{Pods: maxPods(request.MaxPods), Skip: int(request.GetPodOffset()), Reason: true}
	n, err := read(ctx, p, func(e *engine.Engine) {
		view, found = e.NewViewer().Application(request.GetId(), detail)
		if !found && request.GetFinished() {
			view, found = e.ViewFinished(request.GetId())
		}
	})
	if err != nil {
		return nil, err
	}
	if !found || path != "" && view.Queue != path {
		return nil, errNoApplication
	}
	return &allotv1.GetApplicationResponse{Application: applicationInfo(p.Name(), view, newPodWriter(n))}, nil
}

func applicationInfo(partition string, view *engine.ApplicationView, pods *podWriter) *allotv1.ApplicationInfo {
	n := pods.names
	info := &allotv1.ApplicationInfo{
		Id: view.ID, Partition: partition, QueueName: view.Queue, User: view.User.Name, Groups: view.User.Groups,
		State: view.State.String(), RejectedMessage: view.Rejection, MaxRequestPriority: view.Priority,
		UsedResource: n.of(view.Used), MaxUsedResource: n.of(view.Peak), PendingResource: n.of(view.Pending),
		SubmissionTime: int64(view.Submitted), FinishedTime: int64(view.Finished), StartTimeMillis: time.Duration(view.Started).Milliseconds(),
		PlacedPods: int64(view.Placed), WaitingPods: int64(view.Waiting),
		HasReserved: len(view.HeldFor) > 0, Reservations: slices.Compact(slices.Sorted(slices.Values(view.HeldFor))),
		ResourceHistory: resourceHistory(view.Spent, n),
	}
	if why := view.Reason; why != nil {
		info.WaitReason, info.WaitMessage = allotv1.WaitReason(why.Kind), why.String()
	}
	for i, entry := range view.Log {
		// YuniKorn logs changes of state, and so not the first.
		if i > 0 || entry.State != engine.Submitted {
			info.StateLog = append(info.StateLog, &allotv1.StateChange{Time: int64(entry.At), State: entry.State.String()})
		}
	}
	for _, group := range view.Groups {
		info.PlaceholderData = append(info.PlaceholderData, &allotv1.PlaceholderData{
			TaskGroupName: group.Name, Count: int64(group.Min), MinResource: n.of(group.Size),
			Replaced: int64(group.Placed), TimedOut: int64(group.TimedOut),
		})
	}
	for _, pod := range sortedByKey(view.Pods) {
		if pod.Node == "" {
			info.Requests = append(info.Requests, pods.request(pod))
		} else {
			info.Allocations = append(info.Allocations, pods.allocation(pod))
		}
	}
	return info
}

func resourceHistory(spent []engine.Spending, n names) *allotv1.ResourceHistory {
	if len(spent) == 0 {
		return nil
	}
	history := &allotv1.ResourceHistory{ResourceUsage: map[string]*allotv1.ResourceSeconds{}, PreemptedResource: map[string]*allotv1.ResourceSeconds{}}
	for _, s := range spent {
		instanceType := cmp.Or(s.InstanceType, "UNKNOWN")
		history.ResourceUsage[instanceType] = &allotv1.ResourceSeconds{Resources: n.of(s.Used)}
		if !s.Preempted.IsZero() {
			history.PreemptedResource[instanceType] = &allotv1.ResourceSeconds{Resources: n.of(s.Preempted)}
		}
	}
	return history
}
