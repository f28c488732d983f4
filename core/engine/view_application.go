package engine

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/resource"
)

// ApplicationEntry is enough of an application to filter and sort by.
type ApplicationEntry struct {
	ID, Queue, User string
	Submitted       Time
	State           State
	Waiting         bool
	// Finished is set for a run that is over.
	Finished *Record
}

// scanBlock is how many objects a scan reads in one tight loop. They lie all over memory,
// and that lets the processor wait for many at once.
const scanBlock = 256

// ListApplications yields the live applications, and if asked the finished ones, in no order.
// With a path, it may leave out those that are not in that queue or below it.
func (e *Engine) ListApplications(path string, finished bool) iter.Seq[ApplicationEntry] {
	return func(yield func(ApplicationEntry) bool) {
		var records []Record
		if finished {
			records = slices.Clone(e.history.finished)
		}
		var entries [scanBlock]ApplicationEntry
		for block := range inBlocks(e.applicationsBelow(path)) {
			for i, app := range block {
				entries[i] = ApplicationEntry{app.ID, app.Queue, app.User.Name, app.Submitted, app.State, len(app.pods) > app.placed, nil}
			}
			for _, entry := range entries[:len(block)] {
				if entry.State != Ended && !yield(entry) {
					return
				}
			}
		}
		for i := range records {
			if r := &records[i]; !yield(ApplicationEntry{r.ID, r.Queue, r.User.Name, r.Submitted, r.State, false, r}) {
				return
			}
		}
	}
}

func (e *Engine) applicationsBelow(path string) iter.Seq[*application] {
	top := e.queues[path]
	if top == nil {
		return maps.Values(e.apps)
	}
	var apps []*application
	top.walk(func(q *queue) { apps = append(apps, q.apps...) })
	return slices.Values(apps)
}

// inBlocks yields items scanBlock at a time, in a slice that it reuses.
func inBlocks[T any](items iter.Seq[T]) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		block := make([]T, 0, scanBlock)
		for item := range items {
			if block = append(block, item); len(block) == scanBlock {
				if !yield(block) {
					return
				}
				block = block[:0]
			}
		}
		yield(block)
	}
}

// ApplicationView is a run of an application.
type ApplicationView struct {
	Record
	Used, Pending   resource.Amount
	Placed, Waiting int
	// Priority is the highest that waits.
	Priority int32
	// HeldFor is as in [NodeView].
	HeldFor []string
	Groups  []GroupView
	Pods    []PodView
	// Reason is why its next ask waits, if it has one and [Detail] asks.
	Reason *Reason
}

// View returns the view of a run that is over.
func (r *Record) View() *ApplicationView {
	return &ApplicationView{Record: *r, Priority: lowestPriority}
}

// GroupView is a task group of a gang.
type GroupView struct {
	Name string
	Size resource.Amount
	// Placed and TimedOut are parts of Min.
	Min, Placed, TimedOut int
}

// Detail says how much of an application to copy.
type Detail struct {
	// Pods is the most asks, and the most placed pods, after skipping Skip of each.
	Pods, Skip int
	Reason     bool
}

// Viewer copies applications, and works out each reason once. It is good until the engine changes.
type Viewer struct {
	review  *review
	reasons map[*line]*Reason
	benched *Reason
	copied  int
	// since is when the first of the review's censuses was taken.
	since Time
}

// A viewer has had its turn after viewerItems applications and pods, or viewerStint
// of estimated work on reasons. At twice that it gives reasons without their figures.
const (
	viewerItems = 1000
	viewerStint = 2 * time.Millisecond
)

// NewViewer returns a viewer of the present state.
func (e *Engine) NewViewer() *Viewer {
	e.refresh()
	return &Viewer{review: e.newReview(), reasons: map[*line]*Reason{}, since: e.now}
}

// NextViewer is [Engine.NewViewer] for the next part of a list. Counting the nodes by what rules
// them out is dear, so it keeps the counts of earlier, which may be nil, for up to a second.
func (e *Engine) NextViewer(earlier *Viewer) *Viewer {
	v := e.NewViewer()
	if earlier != nil && earlier.review.Engine == e && e.now <= earlier.since.Add(time.Second) {
		v.review.censuses, v.since = earlier.review.censuses, earlier.since
	}
	return v
}

// Done reports whether v has had as much of the engine's time as a reader should at once.
func (v *Viewer) Done() bool { return v.copied >= viewerItems || v.cost() >= viewerStint }

func (v *Viewer) cost() time.Duration { return v.review.spent + v.review.effort }

// Application returns a live application.
func (v *Viewer) Application(id string, detail Detail) (*ApplicationView, bool) {
	app := v.review.apps[id]
	if app == nil || app.State == Ended {
		return nil, false
	}
	view := app.view()
	if detail.Reason && view.Waiting > 0 {
		view.Reason = v.reason(app.nextAsk())
	}
	if detail.Pods > 0 {
		view.Pods = v.pods(app, detail)
	}
	v.copied += 1 + len(view.Pods)
	return view, true
}

func (app *application) view() *ApplicationView {
	v := &ApplicationView{
		Record: app.Record, Used: app.allocated(), Pending: slices.Clone(app.pending),
		Placed: app.placed, Waiting: len(app.pods) - app.placed, Priority: app.priorities.highest(),
	}
	v.Peak, v.Spent = slices.Clone(app.Peak), nil
	for _, s := range app.Spent {
		v.Spent = append(v.Spent, Spending{s.InstanceType, slices.Clone(s.Used), slices.Clone(s.Preempted)})
	}
	for i := 0; app.holding > 0 && i < len(app.lines); i++ {
		if h := app.lines[i].holder; h != nil {
			v.HeldFor = append(v.HeldFor, h.name())
		}
	}
	if app.gang != nil {
		for _, group := range app.gang.groups {
			placed := min(group.min, max(group.placed, group.filled))
			v.Groups = append(v.Groups, GroupView{group.name, group.standIn.kind.size, group.min, placed, min(group.min, group.lapsed)})
		}
	}
	return v
}

func (v *Viewer) pods(app *application, detail Detail) []PodView {
	views := make([]PodView, 0, min(detail.Pods, app.placed)+min(detail.Pods, len(app.pods)-app.placed))
	var placed, waiting int
	for _, p := range app.pods {
		seen := &placed
		if p.host == nil {
			seen = &waiting
		}
		if *seen++; *seen <= detail.Skip || *seen-detail.Skip > detail.Pods {
			continue
		}
		view := p.view()
		if p.host == nil {
			view.Reason, view.Since = v.reason(p), v.review.now
		}
		views = append(views, view)
	}
	return views
}

func (v *Viewer) reason(p *pod) *Reason {
	l := p.waitsIn()
	if l == nil {
		if why := v.review.benchReason(p); v.benched == nil || why != *v.benched {
			v.benched = &why
		}
		return v.benched
	}
	if v.reasons[l] == nil {
		why := Reason{Kind: cmp.Or(p.told.kind, WaitsForTurn), NeedsNodes: p.told.needsNodes}
		if v.review.effort += costOfLine; v.cost() < 2*viewerStint {
			why, _ = v.review.reasonNow(l, p)
		}
		v.reasons[l] = &why
	}
	return v.reasons[l]
}

// ViewFinished returns the latest finished run of an application.
func (e *Engine) ViewFinished(id string) (view *ApplicationView, found bool) {
	for record := range e.history.Finished {
		if record.ID == id {
			view, found = record.View(), true
		}
	}
	return view, found
}

// Waits counts the asks of an application by the kind of reason that they were last given.
type Waits struct {
	// Queue is empty if no queue has accepted the application.
	Queue string
	Asks  [GangTimedOut + 1]int
	// NeedNodes is how many of them more nodes would help.
	NeedNodes int
}

// ViewWaits yields the waits of each application that has asks.
func (e *Engine) ViewWaits() iter.Seq[Waits] {
	return func(yield func(Waits) bool) {
		for _, app := range e.apps {
			if len(app.pods) > app.placed && !yield(app.waits()) {
				return
			}
		}
	}
}

func (app *application) waits() (w Waits) {
	if app.queue != nil {
		w.Queue = app.Queue
	}
	for _, p := range app.pods {
		if p.host != nil {
			continue
		}
		if w.Asks[cmp.Or(p.told.kind, WaitsForTurn)]++; p.told.needsNodes {
			w.NeedNodes++
		}
	}
	return w
}
