package engine

import (
	"maps"
	"slices"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/heap"
	"github.com/allot-scheduler/allot/core/node"
	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/internal/keyed"
)

// Options are what an engine is made with. All are required.
type Options struct {
	Features Features
	Output   Output
	// Events and History outlive the engine, to be handed to that of the next session.
	Events  *event.Ring
	History *History
	Now     Time
}

// Engine is the state of one partition during one session.
type Engine struct {
	features Features
	out      Output
	events   *event.Ring
	history  *History
	names    *resource.Names

	now    Time
	timers heap.Heap[*timer]
	// sequence numbers things in the order of their making, which breaks ties.
	sequence      int64
	lastPlacement PlacementID
	synced        bool
	credit        int

	// partition is nil until there has been a configuration.
	partition *config.Partition
	// closed says why the partition takes no new applications, if it does not.
	closed string
	root   *queue
	queues map[string]*queue

	hosts    map[string]*host
	hostByID []*host
	freeIDs  []uint
	index    *node.Index
	cluster  *constraint.Cluster
	// capacity is the sum of the nodes.
	capacity resource.Amount

	shapes   map[ShapeID]*shape
	kinds    map[kindKey]*kind
	labelled labelIndex
	apps     map[string]*application
	totals   totals
	pods     keyed.Table[*pod]
	budgets  map[string]*budget

	gangNeeds map[string]*need
	parking
	// holders are in the order of their rank.
	holders []*holder
	undo    []step

	stale   staleness
	reviews reviewState
}

// New returns an engine with no nodes and no configuration.
func New(o Options) *Engine {
	e := &Engine{
		features:  o.Features,
		out:       o.Output,
		events:    o.Events,
		history:   o.History,
		names:     o.Events.Names,
		now:       o.Now,
		closed:    "the partition has no configuration",
		queues:    map[string]*queue{},
		hosts:     map[string]*host{},
		index:     node.NewIndex(policy.ForNodes("fair"), nil),
		shapes:    map[ShapeID]*shape{},
		kinds:     map[kindKey]*kind{},
		apps:      map[string]*application{},
		budgets:   map[string]*budget{},
		gangNeeds: map[string]*need{},
		parking:   parking{lots: map[lotKey]*lot{}},
	}
	e.cluster = constraint.NewCluster(e.index)
	e.root = e.addQueue(nil, "root", configured)
	e.root.isParent = true
	e.derive(e.root)
	return e
}

// Sync ends the snapshot. Nothing is scheduled before it.
func (e *Engine) Sync() {
	if e.synced {
		return
	}
	e.synced = true
	for _, app := range e.appsInOrder() {
		if app.gang != nil {
			e.recoverGang(app.gang)
		}
		e.progress(app)
	}
	e.changed()
}

// Grant allows n more placements. It matters only with [Features.Credit].
func (e *Engine) Grant(n int) { e.credit += n }

func (e *Engine) hasCredit() bool { return !e.features.Credit || e.credit > 0 }

// Schedule makes up to steps attempts to place something, and reports whether it
// has more to do at once. How the work is sliced does not change what is placed where.
func (e *Engine) Schedule(steps int) (more bool) {
	if !e.synced {
		return false
	}
	if e.stale.drained {
		e.placeAgain(false)
	}
	more = true
	for ; more && steps > 0; steps-- {
		e.refresh()
		more = e.hasCredit() && (e.serveHolders() || e.allocate())
	}
	if e.reviewIsDue(more) {
		e.review()
		return true
	}
	return more
}

// NextWake returns when [Engine.Advance] and [Engine.Schedule] will have something to
// do though no input comes.
func (e *Engine) NextWake() (at Time, ok bool) {
	if !e.synced {
		return 0, false
	}
	at = e.nextReview()
	if e.timers.Len() > 0 {
		at = earliest(at, e.timers.First().at)
	}
	return at, at != 0
}

func (e *Engine) nextSequence() int64 {
	e.sequence++
	return e.sequence
}

// appsInOrder returns the applications in the order in which they were declared.
func (e *Engine) appsInOrder() []*application {
	return slices.SortedFunc(maps.Values(e.apps), bySequence)
}

func (e *Engine) record(t event.Type, c event.Change, d event.Detail, object, reference string, amount resource.Amount) {
	e.events.Record(event.Event{Time: int64(e.now), Type: t, Change: c, Detail: d, Object: object, Reference: reference, Amount: amount})
}

func (e *Engine) recordText(t event.Type, c event.Change, d event.Detail, object, reference, message string) {
	e.events.Record(event.Event{Time: int64(e.now), Type: t, Change: c, Detail: d, Object: object, Reference: reference, Message: message})
}
