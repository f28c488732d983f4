package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/heap"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

// application is a declared job. It may go through several runs, each with a Record.
type application struct {
	Record
	declared Application
	sequence int64
	// memo is the latest that the shim has, or nil.
	memo *Memo

	// queue is nil if the application is rejected, unresolved or between runs.
	queue *queue
	// provisional says that the queue was chosen without the user's groups or
	// without a configuration, only so that running pods are counted somewhere.
	provisional bool
	inQueue     int32
	// group is the one whose limits bind the application, if any.
	group    string
	accounts []*account
	gang     *gang

	pods []*pod
	usage
	pending, preempting resource.Amount
	// placed and doomed count pods, and holding counts holders.
	placed, doomed, holding int
	// active says that a pod was placed since there last were none.
	active bool
	// admitted says that the application counts against each maximum of applications.
	admitted bool
	yielded  yielding
	tallied  tallied
	// ending runs while there are no pods.
	ending timer

	// The application's place in the order, and its lines. See order.go.
	rank       rank
	priorities priorities
	standing   standing
	slot       heap.Slot
	stale      bool
	lines      []*line
	// byKey has the lines that asks may join, once there have been too many to go through.
	byKey map[lineKey]*line
	ready heap.Heap[*line]
	rungs []*rung
}

func appInQueue(app *application) *int32 { return &app.inQueue }

func bySequence(a, b *application) int { return cmp.Compare(a.sequence, b.sequence) }

// isSettled reports whether app has a queue that it will keep.
func (app *application) isSettled() bool { return app.queue != nil && !app.provisional }

func (app *application) lastPod() *pod {
	if app == nil || len(app.pods) == 0 {
		return nil
	}
	return app.pods[len(app.pods)-1]
}

// UpdateApplication declares an application, or declares it again.
func (e *Engine) UpdateApplication(in Application) error {
	if err := e.checkApplication(in); err != nil {
		return fmt.Errorf("application %s: %w", in.ID, err)
	}
	app := e.apps[in.ID]
	if app == nil {
		app = &application{Record: Record{ID: in.ID, State: Ended}, sequence: e.nextSequence(), memo: in.Memo}
		e.apps[in.ID] = app
	}
	hadQuota := !app.declared.Quota.isEmpty()
	app.declared = in
	switch {
	case app.State == Ended:
		e.begin(app)
	case !app.isSettled():
		e.placeApplication(app)
	case hadQuota || !in.Quota.isEmpty():
		e.setQuota(app.queue, in.Quota)
	}
	e.defineGang(app, in.Gang)
	e.progress(app)
	e.changed()
	return nil
}

func (e *Engine) checkApplication(in Application) error {
	if in.ID == "" {
		return errors.New("an application needs an ID")
	}
	if m := in.Memo; m != nil {
		if path := strings.Split(m.Queue, "."); len(path) < 2 || path[0] != "root" || slices.Contains(path, "") || m.Gang.Phase > GangFailed {
			return errors.New("its memo is not one that a core wrote")
		}
	}
	// The shapes of a gang that is declared again may have been removed since.
	if app := e.apps[in.ID]; in.Gang != nil && (app == nil || !app.gang.isAs(in.Gang)) {
		if err := e.checkGang(in.Gang); err != nil {
			return err
		}
	}
	return errors.Join(
		e.checkQuantities(in.Quota.Max, maxCapacity, MaxResourceNames), e.checkQuantities(in.Quota.Guaranteed, maxCapacity, MaxResourceNames))
}

// RemoveApplication ends an application at once, with any pods that it still has.
func (e *Engine) RemoveApplication(id string) {
	app := e.apps[id]
	if app == nil {
		return
	}
	e.dropGang(app)
	for p := app.lastPod(); p != nil; p = app.lastPod() {
		e.discard(p)
		e.releaseKind(p.kind)
	}
	if app.State != Ended {
		e.end(app)
	}
	delete(e.apps, id)
	e.changed()
}

// adopt makes p a pod of app.
func (e *Engine) adopt(app *application, p *pod, runs bool) {
	if app.State == Ended {
		e.begin(app)
	}
	if runs && app.queue == nil {
		e.force(app)
	}
	if p.group = app.groupFor(p); p.group != nil {
		e.memberCame(p.group.gang)
	}
	enlist(&app.pods, p, podInApp)
	e.backdate(app, p.created)
}

// backdate makes an application as old as its oldest pod, so that its turn survives a restart.
func (e *Engine) backdate(app *application, to Time) {
	if to < app.Submitted {
		app.Submitted = to
		e.touch(app)
	}
}

// placeApplication gives app the queue that its memo or the rules say, unless it has
// one to keep, and then sends its asks to where they now belong.
func (e *Engine) placeApplication(app *application) {
	e.rerouting(app.pods, func() {
		if !app.isSettled() {
			e.chooseQueue(app, app.placed > 0)
		}
	})
	if app.gang != nil {
		e.disturb(app.gang)
	}
}

// force finds a queue for an application that has none and is about to get a running pod.
func (e *Engine) force(app *application) {
	e.rerouting(app.pods, func() { e.chooseQueue(app, true) })
}

// chooseQueue must be called with the asks of app out of their lines. With forced, it does not fail.
func (e *Engine) chooseQueue(app *application, forced bool) {
	app.User = app.declared.User
	path, from, err := e.pathFor(app)
	unsure := app.memo == nil && (app.declared.Unresolved != "" || e.partition == nil)
	app.provisional, app.Rejection = false, ""
	switch {
	case err == nil:
		// An application with no quota must not lift that of another in its queue.
		if e.moveTo(app, path, from); !app.declared.Quota.isEmpty() {
			e.setQuota(app.queue, app.declared.Quota)
		}
	case forced:
		e.moveTo(app, placement.RecoveryQueue, dynamic)
		if app.provisional = unsure; unsure {
			app.Rejection = err.Error()
		}
	default:
		e.leaveQueue(app)
		if app.Rejection = err.Error(); !unsure {
			e.enter(app, Rejected)
		}
	}
}

func (e *Engine) pathFor(app *application) (string, origin, error) {
	in := &app.declared
	switch {
	case app.memo != nil:
		app.User = app.memo.User
		if app.memo.Dynamic {
			return app.memo.Queue, dynamic, nil
		}
		return app.memo.Queue, unlisted, nil
	case e.closed != "":
		return "", dynamic, errors.New(e.closed)
	case in.Unresolved != "":
		return "", dynamic, errors.New(in.Unresolved)
	case in.User.Name == "":
		return "", dynamic, errors.New("the application has no user")
	}
	path, err := e.partition.Rules.Place(placement.Request{Queue: in.Queue, User: in.User, Tags: in.Tags}, tree(e.queues))
	return path, dynamic, err
}

// moveTo puts app in the queue at path, with all that it uses and asks for.
func (e *Engine) moveTo(app *application, path string, from origin) {
	e.leaveQueue(app)
	q := e.queueAt(path, from, false)
	app.queue, app.Queue = q, q.path
	enlist(&q.apps, app, appInQueue)
	e.openAccounts(app)
	q.countPending(app.pending, 1, len(app.pods)-app.placed)
	e.touch(app)
	e.record(event.Queue, event.Add, event.QueueApp, q.path, app.ID, nil)
}

func (e *Engine) leaveQueue(app *application) {
	q := app.queue
	if q == nil {
		return
	}
	q.countPending(app.pending, -1, app.placed-len(app.pods))
	e.closeAccounts(app)
	app.standing.update(&q.priorities, 0, false)
	q.readyApps.Keep(app, false)
	delist(&q.apps, app, appInQueue)
	app.queue = nil
	e.record(event.Queue, event.Remove, event.QueueApp, q.path, app.ID, nil)
	q.reorder()
	e.prune(q)
	e.stir()
}

// remember hands the shim a new memo, if the one that it has is out of date.
func (e *Engine) remember(app *application) {
	if !e.synced || !app.isSettled() {
		return
	}
	var progress GangMemo
	if app.gang != nil {
		progress = app.gang.GangMemo
	}
	// The time makes a revision later than those of earlier runs too.
	revision := uint64(max(e.now, 1))
	if app.memo != nil {
		if app.memo.Gang == progress {
			return
		}
		revision = max(revision, app.memo.Revision+1)
	}
	app.memo = &Memo{Revision: revision, Queue: app.Queue, Dynamic: app.queue.origin == dynamic, User: app.User, Gang: progress}
	e.out.Remember(app.ID, *app.memo)
}

func (app *application) forPolicy() policy.Application {
	return policy.Application{Submitted: int64(app.Submitted), Used: app.used, Base: app.queue.shareBase}
}
