package engine

import (
	"time"

	"github.com/allot-scheduler/allot/core/event"
)

// State is where a run of an application stands.
type State uint8

// The states. They have YuniKorn's names, in which Submitted is "New".
// Ended is an application between runs, which no query shows.
const (
	Ended State = iota
	Submitted
	Accepted
	Running
	Completing
	Completed
	Failing
	Failed
	Resuming
	Rejected
	stateCount
)

var states = [stateCount]struct {
	name   string
	detail event.Detail
}{
	Ended:      {name: "Ended"},
	Submitted:  {"New", event.AppNew},
	Accepted:   {"Accepted", event.AppAccepted},
	Running:    {"Running", event.AppRunning},
	Completing: {"Completing", event.AppCompleting},
	Completed:  {"Completed", event.AppCompleted},
	Failing:    {"Failing", event.AppFailing},
	Failed:     {"Failed", event.AppFailed},
	Resuming:   {"Resuming", event.AppResuming},
	Rejected:   {"Rejected", event.AppReject},
}

func (s State) String() string { return states[s].name }

// completionGrace is how long an application without pods waits for another.
const completionGrace = 30 * time.Second

// begin starts a run of app.
func (e *Engine) begin(app *application) {
	e.newRecord(app)
	e.chooseQueue(app, false)
}

func (e *Engine) newRecord(app *application) {
	app.Record = Record{ID: app.ID, Queue: app.Queue, User: app.User, Submitted: e.now}
	e.enter(app, Submitted)
}

// progress brings the state of app, and all that hangs on it, in line with its pods.
func (e *Engine) progress(app *application) {
	if app.State == Ended {
		return
	}
	if app.State == Failing && (app.doomed == 0 || app.gang == nil || app.gang.Phase != GangFailed) {
		if len(app.pods) == 0 {
			e.retire(app)
			return
		}
		e.archive(app)
		e.newRecord(app)
	}
	if app.State != Failing && app.queue != nil {
		e.followPods(app)
	}
	e.admit(app)
	if app.placed > 0 {
		e.remember(app)
	}
	if idle := len(app.pods) == 0; !idle {
		e.stopTimer(&app.ending)
	} else if !app.ending.slot.Taken() {
		e.awaitEnd(app)
	}
}

func (e *Engine) followPods(app *application) {
	if app.State == Rejected {
		e.enter(app, Submitted)
	}
	if app.State == Submitted && len(app.pods) > 0 {
		e.enter(app, Accepted)
	}
	switch {
	case app.State == Submitted:
	case len(app.pods) == 0:
		e.enter(app, Completing)
	case app.placed > 0 || app.Started != 0:
		e.enter(app, Running)
		app.notePeak()
	default:
		e.enter(app, Accepted)
	}
}

// admit decides whether app counts against the maximums of applications: from its
// first placement or hold until it has no pods.
func (e *Engine) admit(app *application) {
	app.active = app.placed > 0 || app.active && len(app.pods) > 0
	admitted := app.active || app.holding > 0
	if e.tally(app); admitted == app.admitted {
		return
	}
	app.admitted = admitted
	for _, a := range app.accounts {
		if admitted {
			a.admitted++
		} else {
			a.admitted--
		}
	}
	if !admitted {
		e.loosen(app.accounts)
		return
	}
	for _, l := range app.lines {
		if g := l.gate(); g != nil && g.kind == WaitsForApplicationSlot {
			detail := g.account.slotEvent(event.AppRunnableQueue, event.AppRunnableQuota)
			e.record(event.Application, event.None, detail, app.ID, "", nil)
			e.unpark(l)
		}
	}
}

func (e *Engine) awaitEnd(app *application) {
	e.setTimer(&app.ending, e.now.Add(completionGrace), func() {
		if app.gang != nil && app.gang.line != nil {
			e.awaitEnd(app) // Its pods are expected.
		} else {
			e.retire(app)
		}
	})
}

// retire ends a run that has no pods left. The declaration stays, for a pod may be on its way.
func (e *Engine) retire(app *application) {
	e.end(app)
	e.out.EndApplication(app.ID)
}

func (e *Engine) end(app *application) {
	if app.gang != nil {
		e.renew(app.gang, 0)
	}
	e.archive(app)
	e.admit(app)
	e.leaveQueue(app)
	e.stopTimer(&app.ending)
	e.record(event.Application, event.Remove, event.NoDetail, app.ID, "", nil)
	app.Record, app.memo, app.provisional = Record{ID: app.ID}, nil, false
	e.tally(app)
}

func (e *Engine) archive(app *application) {
	switch app.State {
	case Failing:
		e.enter(app, Failed)
	case Rejected:
	default:
		e.enter(app, Completed)
	}
	app.Finished = e.now
	e.history.add(app.Record)
}

// maxStateLog bounds the log of an application that keeps running out of pods.
const maxStateLog = 32

func (e *Engine) enter(app *application, s State) {
	if app.State == s {
		return
	}
	app.State = s
	if s == Running && app.Started == 0 {
		app.Started = e.now
	}
	if len(app.Log) == maxStateLog {
		app.Log = app.Log[1:]
	} else if app.Log == nil {
		app.Log = make([]Transition, 0, 4)
	}
	app.Log = append(app.Log, Transition{e.now, s})
	e.history.Counts.Entered[s]++
	if app.queue != nil {
		app.queue.counts.Entered[s]++
	}
	change := event.Set
	if s == Submitted {
		change = event.Add
	}
	e.recordText(event.Application, change, states[s].detail, app.ID, "", app.Rejection)
}
