package query

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/server"
)

// ownerKind tells users from groups, which share their code.
type ownerKind string

const (
	ofUsers  ownerKind = "User"
	ofGroups ownerKind = "Group"
)

// ListUsers implements the query service.
func (s *Service) ListUsers(request *allotv1.ListUsersRequest, stream grpc.ServerStreamingServer[allotv1.ListUsersResponse]) error {
	return listOwners(stream.Context(), s, request, ofUsers, (*owner).user, func(users []*allotv1.UserUsage, total int64) error {
		return stream.Send(&allotv1.ListUsersResponse{Users: users, Total: total})
	})
}

// ListGroups implements the query service.
func (s *Service) ListGroups(request *allotv1.ListGroupsRequest, stream grpc.ServerStreamingServer[allotv1.ListGroupsResponse]) error {
	return listOwners(stream.Context(), s, request, ofGroups, (*owner).group, func(groups []*allotv1.GroupUsage, total int64) error {
		return stream.Send(&allotv1.ListGroupsResponse{Groups: groups, Total: total})
	})
}

// GetUser implements the query service.
func (s *Service) GetUser(ctx context.Context, request *allotv1.GetUserRequest) (*allotv1.GetUserResponse, error) {
	o, err := s.readOwner(ctx, request.GetPartition(), ofUsers, request.GetUser())
	if err != nil {
		return nil, err
	}
	return &allotv1.GetUserResponse{User: o.user()}, nil
}

// GetGroup implements the query service.
func (s *Service) GetGroup(ctx context.Context, request *allotv1.GetGroupRequest) (*allotv1.GetGroupResponse, error) {
	o, err := s.readOwner(ctx, request.GetPartition(), ofGroups, request.GetGroup())
	if err != nil {
		return nil, err
	}
	return &allotv1.GetGroupResponse{Group: o.group()}, nil
}

type ownersRequest interface {
	paged
	GetPartition() string
	GetSearch() string
}

func listOwners[M any](ctx context.Context, s *Service, request ownersRequest, kind ownerKind, message func(*owner) M, send func([]M, int64) error) error {
	p, err := s.usagePartition(request.GetPartition())
	if err != nil {
		return err
	}
	found, matches := pickNames(request), matcher(request.GetSearch())
	if err := readEach(ctx, p, func(e *engine.Engine) iter.Seq[string] { return e.ListOwners(kind == ofGroups) }, func(name *string, _ names) {
		if matches(*name) {
			found.offer(name)
		}
	}); err != nil {
		return err
	}
	rest := found.page()
	owners, err := readOwners(ctx, p, kind, rest...)
	if err != nil {
		return err
	}
	for more := true; more; more = len(rest) > 0 {
		var chunk []M
		for weight := 0; weight < chunkWeight && len(rest) > 0; rest = rest[1:] {
			// An owner may have gone since its name was read.
			if o := owners[rest[0]]; o != nil {
				chunk, weight = append(chunk, message(o)), weight+len(o.accounts)
			}
		}
		if err := send(chunk, found.total); err != nil {
			return err
		}
	}
	return nil
}

// readOwner finds a user or group. One that exists is found whatever its name, since shims may send any.
func (s *Service) readOwner(ctx context.Context, partition string, kind ownerKind, name string) (*owner, error) {
	p, err := s.usagePartition(partition)
	if err != nil {
		return nil, err
	}
	owners, err := readOwners(ctx, p, kind, name)
	switch o := owners[name]; {
	case err != nil || o != nil:
		return o, err
	case !access.ValidName(name) || kind == ofGroups && strings.ContainsAny(name, "#/@$"):
		return nil, status.Errorf(codes.InvalidArgument, "Invalid %s name", strings.ToLower(string(kind)))
	default:
		return nil, status.Errorf(codes.NotFound, "%s not found", kind)
	}
}

// usagePartition falls back on the default. YuniKorn ignores the partition on these routes, so scripts may name any.
func (s *Service) usagePartition(name string) (*server.Partition, error) {
	p, err := s.partition(name)
	if errors.Is(err, errNoPartition) {
		return s.partition("")
	}
	return p, err
}

// owner is the accounts of one user or group.
type owner struct {
	name     string
	names    names
	accounts []*engine.AccountView
}

func readOwners(ctx context.Context, p *server.Partition, kind ownerKind, wanted ...string) (map[string]*owner, error) {
	which := engine.Owners{Groups: kind == ofGroups, Names: make(map[string]bool, len(wanted))}
	for _, name := range wanted {
		which.Names[name] = true
	}
	accounts, n, err := readAll(ctx, p, func(e *engine.Engine) iter.Seq[[]*engine.AccountView] { return e.ViewAccounts(which) })
	owners := map[string]*owner{}
	for _, account := range slices.Concat(accounts...) {
		if owners[account.Name] == nil {
			owners[account.Name] = &owner{name: account.Name, names: n}
		}
		owners[account.Name].accounts = append(owners[account.Name].accounts, account)
	}
	return owners, err
}

func (o *owner) user() *allotv1.UserUsage {
	user := &allotv1.UserUsage{Name: o.name, Queues: o.tree(), Groups: map[string]string{}}
	for _, account := range o.accounts {
		for _, app := range account.Running {
			if app.Group != "" {
				user.Groups[app.ID] = app.Group
			}
		}
	}
	return user
}

func (o *owner) group() *allotv1.GroupUsage {
	root := o.tree()
	return &allotv1.GroupUsage{Name: o.name, Queues: root, Applications: root.GetRunningApplications()}
}

// tree returns the owner's use of root, with that of each queue below it.
func (o *owner) tree() *allotv1.QueueUsage {
	queues := map[string]*allotv1.QueueUsage{placement.Root: {QueuePath: placement.Root}}
	var at func(path string) *allotv1.QueueUsage
	at = func(path string) *allotv1.QueueUsage {
		if queues[path] == nil {
			queues[path] = &allotv1.QueueUsage{QueuePath: path}
			parent := at(parentOf(path))
			parent.Children = append(parent.Children, queues[path])
		}
		return queues[path]
	}
	for _, account := range o.accounts {
		usage := at(account.Queue)
		usage.ResourceUsage, usage.MaxResources, usage.MaxApplications = o.names.of(account.Used), o.names.bounds(account.Max), int64(account.MaxApplications)
		for path := account.Queue; path != "" && len(account.Running) > 0; path = parentOf(path) {
			for _, app := range account.Running {
				queues[path].RunningApplications = append(queues[path].RunningApplications, app.ID)
			}
		}
	}
	for _, usage := range queues {
		slices.Sort(usage.RunningApplications)
		slices.SortFunc(usage.Children, func(a, b *allotv1.QueueUsage) int { return strings.Compare(a.GetQueuePath(), b.GetQueuePath()) })
	}
	return queues[placement.Root]
}

// parentOf is empty for root.
func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }
