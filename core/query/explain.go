package query

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/server"
)

// Explain implements the query service.
func (s *Service) Explain(ctx context.Context, request *allotv1.ExplainRequest) (*allotv1.ExplainResponse, error) {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return nil, err
	}
	application, pod := cmp.Or(request.GetApplication(), request.GetName()), cmp.Or(request.GetPod(), request.GetName())
	if given := request.GetApplication() + request.GetPod() + request.GetName(); given == "" || given != cmp.Or(application, pod) {
		return nil, status.Error(codes.InvalidArgument, "Give one of pod, application and name")
	}
	found, err := readSubject(ctx, p, application, pod)
	if err == nil && found == nil && pod != "" {
		var key string
		if key, err = findPod(ctx, p, pod); err == nil {
			found, err = readSubject(ctx, p, "", key)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case found != nil:
		return &allotv1.ExplainResponse{Explanation: found.explanation(p.Name())}, nil
	case pod == "":
		return nil, errNoApplication
	case application == "":
		return nil, status.Error(codes.NotFound, "Pod not found")
	default:
		return nil, status.Error(codes.NotFound, "No application or pod has this name")
	}
}

// subject is an explanation with the objects that it is about.
type subject struct {
	engine.Explanation
	// app is nil for a foreign pod.
	app   *engine.ApplicationView
	pod   engine.PodView
	names names
}

// readSubject explains the application with an ID or else the pod with a key. It returns nil if there is neither.
func readSubject(ctx context.Context, p *server.Partition, id, key string) (*subject, error) {
	s, found := &subject{}, false
	var err error
	s.names, err = read(ctx, p, func(e *engine.Engine) {
		if s.Explanation, found = e.ExplainApplication(id); !found {
			s.Explanation, found = e.Explain(key)
		}
		if !found {
			s.app, found = e.ViewFinished(id)
			return
		}
		s.pod, _ = e.ViewPod(s.Pod)
		s.app, _ = e.NewViewer().Application(s.Application, engine.Detail{})
	})
	if !found {
		return nil, err
	}
	return s, err
}

// findPod returns the key of the pod called namespace/name or name, or "" if there is none.
func findPod(ctx context.Context, p *server.Partition, title string) (string, error) {
	namespace, name, qualified := strings.Cut(title, "/")
	if !qualified {
		name = title
	}
	var pods []engine.PodView
	err := readEach(ctx, p, func(e *engine.Engine) iter.Seq[[]engine.PodView] { return e.FindPods(name) },
		func(found *[]engine.PodView, _ names) { pods = append(pods, *found...) })
	pods = slices.DeleteFunc(pods, func(pod engine.PodView) bool { return qualified && pod.Namespace != namespace })
	if err != nil || len(pods) == 0 || name == "" {
		return "", err
	}
	var namespaces []string
	for _, pod := range pods {
		namespaces = append(namespaces, pod.Namespace)
	}
	if namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces))); len(namespaces) > 1 {
		return "", status.Errorf(codes.InvalidArgument, "Pods in %d namespaces have this name: give namespace/name, such as %s/%s", len(namespaces), namespaces[0], name)
	}
	// A pod that is made again under its name overlaps with the one that is leaving.
	return slices.MaxFunc(pods, func(a, b engine.PodView) int { return cmp.Compare(a.Created, b.Created) }).Key, nil
}

func (s *subject) explanation(partition string) *allotv1.Explanation {
	why := &s.Reason
	x := &allotv1.Explanation{
		Partition: partition, Waiting: why.Kind != 0, Message: s.message(), Gang: gangInfo(s.Gang), HeldNodes: s.HeldOn,
		Reason: allotv1.WaitReason(why.Kind), NeedsNodes: why.NeedsNodes, Detail: why.Detail,
		Limit: blockingLimit(why.Limit), Nodes: blockingNodes(why.Nodes), Remedies: s.remedies(),
	}
	if app := s.app; app != nil {
		x.ApplicationId, x.ApplicationState, x.Queue, x.User = app.ID, app.State.String(), app.Queue, app.User.Name
		x.WaitingPods, x.PlacedPods = int64(app.Waiting), int64(app.Placed)
	}
	if pod := &s.pod; pod.Key != "" {
		x.Pod = &allotv1.ExplainedPod{
			Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Resource: s.names.of(pod.Size),
			Priority: pod.Priority, CreateTime: int64(pod.Created), Node: pod.Node,
		}
	}
	// The engine speaks of preemption for all that stands in a line, and for nothing else.
	if s.Preemption != "" {
		x.Line = &allotv1.PlaceInLine{ApplicationsAhead: int64(s.ApplicationsAhead), PodsAhead: int64(s.AsksAhead)}
		x.Preemption = &allotv1.PreemptionOutlook{CouldHelp: s.PreemptionHelps, Message: s.Preemption}
	}
	return x
}

func (s *subject) message() string {
	switch {
	case s.Reason.Kind != 0:
		return s.Reason.String()
	case s.pod.Evicted:
		return "the pod is being preempted from node " + s.Node
	case s.Node != "":
		return "the pod is placed on node " + s.Node
	case s.app.Finished != 0:
		return "the application has ended as " + s.app.State.String()
	case s.Holds:
		return "the gang has started, and room is held for the members that do not exist yet"
	case s.app.Placed == 0:
		return "the application has no pods"
	default:
		return fmt.Sprintf("nothing waits: all the application's pods are placed (%d)", s.app.Placed)
	}
}

func blockingLimit(limit *engine.LimitReason) *allotv1.BlockingLimit {
	if limit == nil {
		return nil
	}
	b := &allotv1.BlockingLimit{Queue: limit.Queue, User: limit.User, Group: limit.Group, MaxApplications: int64(limit.MaxApplications)}
	for _, lack := range limit.Lacks {
		b.Shortfalls = append(b.Shortfalls, &allotv1.Shortfall{Resource: lack.Resource, Need: lack.Need, Used: lack.Used, Max: lack.Max, ShortBy: shortBy(lack)})
	}
	return b
}

func shortBy(lack engine.Lack) int64 { return lack.Used + lack.Need - lack.Max }

func blockingNodes(nodes *engine.NodesReason) *allotv1.BlockingNodes {
	if nodes == nil {
		return nil
	}
	b := &allotv1.BlockingNodes{Total: int64(nodes.Total), FittedMembers: int64(nodes.Fitted), Members: int64(nodes.Members)}
	for _, cause := range nodes.Causes {
		b.Causes = append(b.Causes, &allotv1.NodeCause{Resource: cause.Resource, Constraint: cause.Constraint, Nodes: int64(cause.Nodes)})
	}
	return b
}

var gangPhases = [...]string{
	engine.GangWaiting: "Waiting", engine.GangStarted: "Started", engine.GangFormed: "Formed",
	engine.GangDissolved: "Dissolved", engine.GangFailed: "Failed",
}

func gangInfo(gang *engine.GangProgress) *allotv1.GangInfo {
	if gang == nil {
		return nil
	}
	info := &allotv1.GangInfo{Phase: gangPhases[gang.Phase], Hard: gang.Hard, Deadline: int64(gang.Deadline)}
	for _, group := range gang.Groups {
		info.Groups = append(info.Groups, &allotv1.GangGroupInfo{
			Name: group.Name, MinMembers: int64(group.Min), Placed: int64(group.Placed), Missing: int64(group.Missing),
		})
	}
	return info
}
