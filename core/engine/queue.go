package engine

import (
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/heap"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

// origin is why a queue exists.
type origin uint8

const (
	configured origin = iota
	// dynamic was made by a placement rule, and goes when it is empty.
	dynamic
	// unlisted was configured once. It takes no new applications, and goes when it is empty.
	unlisted
)

// queue is a node of the queue tree. A reload may turn a leaf into a parent or
// back, so for a while a queue can have both applications and children.
type queue struct {
	name, path string
	parent     *queue
	// lineage is the queues from root down to this one.
	lineage  []*queue
	children []*queue
	apps     []*application
	inParent int32

	origin   origin
	isParent bool
	// conf is the latest entry that the configuration had for the queue, if any.
	conf *config.Queue
	// quota is what applications said about a dynamic leaf.
	quota QueueQuota
	// What [Engine.derive] makes of those.
	settings   config.Settings
	template   *config.Settings
	properties config.Properties
	sort       policy.ApplicationSort
	amounts

	account
	// accounts are those of users and groups, and allowances their limits.
	accounts   map[accountKey]*account
	allowances map[accountKey]allowance
	// limitedGroups are the groups that have an allowance, in the order of the file.
	limitedGroups []string

	pending     resource.Amount
	pendingAsks int
	// lineCount includes the lines of descendants.
	lineCount int
	// overSince is when the queue was first seen above its maximum, for quota preemption.
	overSince Time
	counts    QueueCounts
	totals    totals

	// The queue's place in the order, and the work in it that is worth trying. See order.go.
	rank          rank
	priorities    priorities
	standing      standing
	slot          heap.Slot
	stale         bool
	readyChildren heap.Heap[*queue]
	readyApps     heap.Heap[*application]
	lots          heap.Heap[*lot]
	wideLots      []*lot
	rungs         []*rung
}

func queueInParent(q *queue) *int32 { return &q.inParent }

// contains reports whether other is q or below it.
func (q *queue) contains(other *queue) bool {
	depth := len(q.lineage) - 1
	return depth < len(other.lineage) && other.lineage[depth] == q
}

// walk visits q and all below it, parents first.
func (q *queue) walk(visit func(*queue)) {
	visit(q)
	for _, child := range q.children {
		child.walk(visit)
	}
}

func (q *queue) isDraining() bool {
	return q.origin == unlisted || q.origin == dynamic && !q.parent.isParent
}

func (e *Engine) addQueue(parent *queue, name string, from origin) *queue {
	q := &queue{name: name, path: name, parent: parent, origin: from}
	q.queue, q.owner = q, WaitsForQueueQuota
	if parent != nil {
		q.path, q.lineage = parent.path+"."+name, slices.Clip(parent.lineage)
		enlist(&parent.children, q, queueInParent)
	}
	q.lineage = append(q.lineage, q)
	e.queues[q.path] = q
	if parent != nil {
		e.record(event.Queue, event.Add, q.eventDetail(), q.path, "", nil)
	}
	return q
}

func (q *queue) eventDetail() event.Detail {
	if q.origin == dynamic {
		return event.QueueDynamic
	}
	return event.NoDetail
}

// queueAt returns the queue of a path below root, and makes it and its ancestors if need be.
func (e *Engine) queueAt(path string, from origin, isParent bool) *queue {
	if q := e.queues[path]; q != nil {
		return q
	}
	dot := strings.LastIndexByte(path, '.')
	q := e.addQueue(e.queueAt(path[:dot], from, true), path[dot+1:], from)
	q.isParent = isParent
	e.derive(q)
	return q
}

// prune removes q, and then its ancestors, for as long as they have no reason to exist.
func (e *Engine) prune(q *queue) {
	for ; q.origin != configured && len(q.apps)+len(q.children) == 0; q = q.parent {
		e.stale.drained = e.stale.drained || q.isDraining()
		q.reorder()
		delist(&q.parent.children, q, queueInParent)
		delete(e.queues, q.path)
		e.record(event.Queue, event.Remove, q.eventDetail(), q.path, "", nil)
	}
}

// tree is the queues as the placement rules see them.
type tree map[string]*queue

func (t tree) Queue(path string) (placement.Queue, bool) {
	q := t[path]
	if q == nil {
		return placement.Queue{}, false
	}
	return placement.Queue{Leaf: !q.isParent, Draining: q.isDraining()}, true
}

func (t tree) MaySubmit(path string, user access.User) bool {
	return slices.ContainsFunc(t[path].lineage, func(q *queue) bool {
		return q.conf != nil && (q.conf.SubmitACL.Allows(user) || q.conf.AdminACL.Allows(user))
	})
}
