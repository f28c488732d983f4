package router

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const (
	// tableLife is how long the router goes by what the cores last said.
	tableLife = 250 * time.Millisecond
	// A core has usualPatience to list its sessions before calls go on without it. The question
	// itself stays open for surveyPatiences of those.
	usualPatience   = 500 * time.Millisecond
	surveyPatiences = 10
)

// directory knows which core has which session. It asks only when a call needs to know.
type directory struct {
	mu      sync.Mutex
	members []*member
}

// member is what is known of a core.
type member struct {
	core     *Core
	patience time.Duration
	sessions []*allotv1.SessionInfo
	// failure is why the latest survey gave no answer.
	failure error
	// answered is closed when the survey that began at asked is over.
	answered chan struct{}
	asked    time.Time
	pending  bool
}

func newDirectory(cores []Core, patience time.Duration) *directory {
	d := &directory{}
	for _, core := range cores {
		d.members = append(d.members, &member{core: &core, patience: patience})
	}
	return d
}

// table returns the current owners. It fails if no core answers.
func (d *directory) table(ctx context.Context) (*table, error) {
	for _, m := range d.startSurveys(ctx) {
		// A core that hangs delays the calls of one short while, and then none.
		select {
		case <-m.answered:
		case <-time.After(time.Until(m.asked.Add(m.patience))):
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return newTable(d.members)
}

// startSurveys asks the cores whose answers are old, and returns a copy of each member.
func (d *directory) startSurveys(ctx context.Context) []member {
	d.mu.Lock()
	defer d.mu.Unlock()
	var copies []member
	for _, m := range d.members {
		if !m.pending && time.Since(m.asked) > tableLife {
			m.pending, m.asked, m.answered = true, time.Now(), make(chan struct{})
			go d.survey(context.WithoutCancel(ctx), m)
		}
		copies = append(copies, *m)
	}
	return copies
}

func (d *directory) survey(ctx context.Context, m *member) {
	ctx, cancel := context.WithTimeout(ctx, surveyPatiences*m.patience)
	defer cancel()
	response, err := m.core.client().ListSessions(ctx, &allotv1.ListSessionsRequest{})
	d.mu.Lock()
	defer d.mu.Unlock()
	if m.failure = err; err == nil {
		m.sessions = response.GetSessions()
	}
	m.pending = false
	close(m.answered)
}

// problem says why the core cannot be asked now.
func (m *member) problem() error {
	switch {
	case m.failure != nil:
		return status.Errorf(codes.Unavailable, "core %s: %s", m.core.Address, status.Convert(m.failure).Message())
	case m.pending && time.Since(m.asked) >= m.patience:
		return status.Errorf(codes.Unavailable, "core %s does not answer", m.core.Address)
	default:
		return nil
	}
}

func (m *member) refuses() bool {
	code := status.Code(m.failure)
	return code == codes.Unauthenticated || code == codes.PermissionDenied
}

// table is the owner of each partition at one moment.
type table struct {
	// owners are in the order of their partitions' names.
	owners    []owner
	reachable []*Core
	failures  map[*Core]error
	// fallback is a core that answers: one that has synced, if any has.
	fallback *Core
}

type owner struct {
	core    *Core
	session *allotv1.SessionInfo
}

func newTable(members []*member) (*table, error) {
	t := &table{failures: map[*Core]error{}}
	best := map[string]owner{}
	var problems []string
	for _, m := range members {
		problem := m.problem()
		if problem == nil {
			t.reachable = append(t.reachable, m.core)
		} else {
			t.failures[m.core] = problem
			problems = append(problems, status.Convert(problem).Message())
		}
		for _, session := range m.sessions {
			// A lost core keeps its partitions until another has a better session,
			// so that they answer 503 and not an older core's stale state.
			if problem != nil {
				session = proto.CloneOf(session)
				session.Live, session.Synced = false, false
			}
			if rival, ok := best[session.GetPartition()]; !ok || compare(session, rival.session) > 0 {
				best[session.GetPartition()] = owner{m.core, session}
			}
		}
	}
	if len(t.reachable) == 0 {
		// A refused credential is the caller's to mend, and is reported as one core would report it.
		if i := slices.IndexFunc(members, (*member).refuses); i >= 0 {
			return nil, members[i].failure
		}
		return nil, status.Error(codes.Unavailable, strings.Join(problems, "; "))
	}
	t.fallback = t.reachable[0]
	for _, name := range slices.Sorted(maps.Keys(best)) {
		t.owners = append(t.owners, best[name])
	}
	if i := slices.IndexFunc(t.owners, func(o owner) bool { return o.session.GetSynced() }); i >= 0 {
		t.fallback = t.owners[i].core
	}
	return t, nil
}

// compare is positive if a is the better session.
func compare(a, b *allotv1.SessionInfo) int {
	if a.GetLive() != b.GetLive() {
		if a.GetLive() {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.GetEpoch(), b.GetEpoch()), cmp.Compare(a.GetStartTime(), b.GetStartTime()))
}

func (t *table) owner(partition string) (owner, bool) {
	i := slices.IndexFunc(t.owners, func(o owner) bool { return strings.EqualFold(o.session.GetPartition(), partition) })
	if i < 0 {
		return owner{}, false
	}
	return t.owners[i], true
}

func (t *table) sessions() (sessions []*allotv1.SessionInfo) {
	for _, o := range t.owners {
		sessions = append(sessions, o.session)
	}
	return sessions
}

func (t *table) partitions() (names []string) {
	for _, o := range t.owners {
		names = append(names, o.session.GetPartition())
	}
	return names
}
