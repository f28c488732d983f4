package engine

// totals count the live applications of the partition, or those directly in a queue.
// They are kept up to date, so that no view has to visit every application.
type totals struct {
	states          StateCounts
	placed, waiting int
	// gathering counts those that have not run yet, but hold room.
	gathering int
}

// tallied is what an application adds to the totals.
type tallied struct {
	queue           *queue
	placed, waiting int32
	state           State
	gathering       bool
}

func (app *application) toTally() tallied {
	if app.State == Ended {
		return tallied{}
	}
	return tallied{app.queue, int32(app.placed), int32(len(app.pods) - app.placed), app.State, app.isGathering()}
}

func (app *application) isGathering() bool { return app.holding > 0 && !app.active }

// tally brings the totals in line with app.
func (e *Engine) tally(app *application) {
	if now := app.toTally(); now != app.tallied {
		e.addTallied(&app.tallied, -1)
		e.addTallied(&now, 1)
		app.tallied = now
	}
}

func (e *Engine) addTallied(t *tallied, n int) {
	if t.state == Ended {
		return
	}
	if e.totals.add(t, n); t.queue != nil {
		t.queue.totals.add(t, n)
	}
}

func (s *totals) add(t *tallied, n int) {
	s.states[t.state] += n
	s.placed += n * int(t.placed)
	s.waiting += n * int(t.waiting)
	if t.gathering {
		s.gathering += n
	}
}
