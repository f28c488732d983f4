package query

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/server"
)

var errNoQueue = status.Error(codes.NotFound, "Queue not found")

// GetQueueTree implements the query service.
func (s *Service) GetQueueTree(ctx context.Context, request *allotv1.GetQueueTreeRequest) (*allotv1.GetQueueTreeResponse, error) {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return nil, err
	}
	root, err := readQueue(ctx, p, placement.Root, levels(request.GetDepth()))
	if err != nil {
		return nil, err
	}
	root.Partition = p.Name()
	return &allotv1.GetQueueTreeResponse{Root: root}, nil
}

// GetQueue implements the query service.
func (s *Service) GetQueue(ctx context.Context, request *allotv1.GetQueueRequest) (*allotv1.GetQueueResponse, error) {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return nil, err
	}
	path, err := queuePath(request.GetQueue())
	if err != nil {
		return nil, err
	}
	depth := 0
	if request.GetSubtree() {
		depth = levels(request.GetDepth())
	}
	info, err := readQueue(ctx, p, path, depth)
	return &allotv1.GetQueueResponse{Queue: info}, err
}

// ListQueues implements the query service.
func (s *Service) ListQueues(ctx context.Context, request *allotv1.ListQueuesRequest) (*allotv1.ListQueuesResponse, error) {
	p, err := s.partition(request.GetPartition())
	if err != nil {
		return nil, err
	}
	path, err := queuePath(cmp.Or(request.GetQueue(), placement.Root))
	if err != nil {
		return nil, err
	}
	top, n, err := readTree(ctx, p, path)
	if err != nil {
		return nil, err
	}
	matches, collapsed := matcher(request.GetSearch()), slices.Sorted(slices.Values(request.GetCollapsed()))
	var rows []*queueNode
	var visit func(q *queueNode, depth int)
	visit = func(q *queueNode, depth int) {
		if matches(q.Path) && (q.Waiting > 0 || !request.GetWaiting()) {
			rows = append(rows, q)
		}
		if _, closed := slices.BinarySearch(collapsed, q.Path); !closed && depth > 0 {
			for _, child := range q.children {
				visit(child, depth-1)
			}
		}
	}
	visit(top, levels(request.GetDepth()))
	response := &allotv1.ListQueuesResponse{Total: int64(len(rows))}
	for _, q := range page(rows, request) {
		response.Queues = append(response.Queues, q.info(n, q.parent.headroom(n)))
	}
	return response, nil
}

func levels(depth uint32) int {
	if depth == 0 {
		return math.MaxInt
	}
	return int(depth)
}

// queuePath checks the path in a request, and puts it in lower case.
func queuePath(given string) (string, error) {
	for name := range strings.SplitSeq(given, ".") {
		if err := placement.CheckName(name); err != nil {
			return "", status.Error(codes.InvalidArgument, "Invalid queue: "+err.Error())
		}
	}
	return strings.ToLower(given), nil
}

// queueNode is a queue with its place in the tree. Its tally covers its descendants.
type queueNode struct {
	*engine.QueueView
	parent   *queueNode
	children []*queueNode
}

// readTree returns the queue at path, with the children of each queue in name order.
func readTree(ctx context.Context, p *server.Partition, path string) (*queueNode, names, error) {
	views, n, err := readAll(ctx, p, func(e *engine.Engine) iter.Seq[*engine.QueueView] { return e.ViewQueues(path) })
	if err != nil {
		return nil, nil, err
	}
	engine.SumUp(views)
	// A path sorts after its parent's.
	slices.SortFunc(views, func(a, b *engine.QueueView) int { return strings.Compare(a.Path, b.Path) })
	tree := make(map[string]*queueNode, len(views))
	for _, view := range views {
		q := &queueNode{QueueView: view, parent: tree[view.Parent]}
		if tree[q.Path] = q; q.parent != nil {
			q.parent.children = append(q.parent.children, q)
		}
	}
	if tree[path] == nil {
		return nil, nil, errNoQueue
	}
	return tree[path], n, nil
}

func readQueue(ctx context.Context, p *server.Partition, path string, depth int) (*allotv1.QueueInfo, error) {
	q, n, err := readTree(ctx, p, path)
	if err != nil {
		return nil, err
	}
	return q.subtree(n, depth, q.parent.headroom(n)), nil
}

func (q *queueNode) subtree(n names, depth int, roomAbove map[string]int64) *allotv1.QueueInfo {
	info := q.info(n, roomAbove)
	info.AllocatingAcceptedApps = slices.Sorted(slices.Values(q.Gathering))
	for _, child := range q.children {
		if info.ChildNames = append(info.ChildNames, child.Path); depth > 0 {
			info.Children = append(info.Children, child.subtree(n, depth-1, info.GetHeadroom()))
		}
	}
	return info
}

// headroom is the least room below a maximum from q, which may be nil, up to root.
func (q *queueNode) headroom(n names) map[string]int64 {
	if q == nil {
		return nil
	}
	return q.narrow(n, q.parent.headroom(n))
}

func (q *queueNode) narrow(n names, above map[string]int64) map[string]int64 {
	if q.Max.IsUnlimited() {
		return above
	}
	room := map[string]int64{}
	maps.Copy(room, above)
	for i, bound := range q.Max.All {
		own := bound - q.Allocated.At(i)
		if other, ok := room[n[i]]; !ok || own < other {
			room[n[i]] = own
		}
	}
	return room
}

func (q *queueNode) info(n names, roomAbove map[string]int64) *allotv1.QueueInfo {
	properties := &q.Properties
	info := &allotv1.QueueInfo{
		Path: q.Path, Parent: q.Parent, Status: activeOrDraining(q.Draining), IsLeaf: q.Leaf, IsManaged: q.Managed,
		MaxResource: n.bounds(q.Max), GuaranteedResource: n.bounds(q.Guaranteed), Headroom: q.narrow(n, roomAbove),
		AllocatedResource: n.of(q.Allocated), PendingResource: n.of(q.Pending),
		PreemptingResource: n.of(q.Preempting), HeldResource: n.of(q.Held),
		MaxRunningApps: int64(q.MaxApplications), RunningApps: int64(q.States[engine.Running]), ChildCount: int64(len(q.children)),
		Applications: int64(q.Applications()), PlacedPods: int64(q.Placed), WaitingPods: int64(q.Waiting),
		Properties: properties.Shown, Template: templateInfo(q.Template, n, q.MaxBase, q.GuaranteeBase),
		SortingPolicy: properties.ApplicationSort, PrioritySorting: properties.PriorityFirst,
		CurrentPriority: q.Priority, IsPriorityFence: properties.PriorityFence, PriorityOffset: properties.PriorityOffset,
		PreemptionEnabled: !properties.PreemptionDisabled, IsPreemptionFence: properties.PreemptionFence,
		PreemptionDelay: properties.PreemptionDelay.String(), QuotaPreemptionDelay: properties.QuotaPreemptionDelay.String(),
	}
	if len(info.MaxResource) > 0 {
		info.AbsUsedCapacity = percent(info.AllocatedResource, info.MaxResource)
	}
	if !q.Leaf {
		// Parents sort their children by share, whatever their applications' policy is.
		info.SortingPolicy = "fair"
	}
	return info
}

func (n names) bounds(l resource.Limit) map[string]int64 {
	if l.IsUnlimited() {
		return nil
	}
	return l.Named(n)
}

// templateInfo shows percentages as the amounts that a new child would get.
func templateInfo(template *config.Settings, n names, maxBase, guaranteeBase resource.Limit) *allotv1.QueueTemplate {
	if template == nil {
		return nil
	}
	figures := func(quotas config.Quotas, base map[string]int64) map[string]int64 {
		amounts := map[string]int64{}
		for name, quota := range quotas {
			amounts[name] = quota.Of(base[name])
		}
		return amounts
	}
	return &allotv1.QueueTemplate{
		MaxApplications: int64(template.MaxApplications), Properties: template.Properties,
		MaxResource: figures(template.Max, n.bounds(maxBase)), GuaranteedResource: figures(template.Guaranteed, n.bounds(guaranteeBase)),
	}
}
