package engine

// trial is a series of changes to the ledger that will be taken back. Whoever likes
// the outcome rolls back and then makes the changes for real. Trials nest.
type trial struct {
	e    *Engine
	from int
}

// step is one change in a trial: a booking, or the lifting of a pod or hold.
type step struct {
	app  *application
	kind *kind
	host *host
	as   role
	n    int64
	pod  *pod
	hold *hold
}

func (e *Engine) try() trial { return trial{e, len(e.undo)} }

func (t trial) rollBack() {
	e := t.e
	for i := len(e.undo) - 1; i >= t.from; i-- {
		s := e.undo[i]
		s.n = -s.n
		e.apply(s)
	}
	clear(e.undo[t.from:])
	e.undo = e.undo[:t.from]
}

func (t trial) do(s step) {
	t.e.undo = append(t.e.undo, s)
	t.e.apply(s)
}

func (e *Engine) apply(s step) {
	if s.hold != nil {
		e.bookHeld(s.hold, s.n)
		s.hold.lifted = s.n < 0
		return
	}
	e.book(s.app, s.kind, s.host, s.as, s.n)
	if p := s.pod; p != nil {
		p.lifted = s.n < 0
		if p.role == running {
			e.spendBudgets(p, -int(s.n))
			if p.group != nil {
				p.group.placed += int(s.n)
			}
		}
	}
}

// add books a pod of kind k.
func (t trial) add(app *application, k *kind, h *host, as role) {
	t.do(step{app: app, kind: k, host: h, as: as, n: 1})
}

// lift takes pods off their hosts, and restore puts them back.
func (t trial) lift(pods ...*pod)    { t.move(pods, -1) }
func (t trial) restore(pods ...*pod) { t.move(pods, 1) }

func (t trial) move(pods []*pod, n int64) {
	for _, p := range pods {
		t.do(step{app: p.app, kind: p.kind, host: p.host, as: p.role, n: n, pod: p})
	}
}

// liftLeaving lifts the pods on h that will soon be gone.
func (t trial) liftLeaving(h *host) {
	for _, p := range h.pods {
		if p.role == leaving && !p.lifted {
			t.lift(p)
		}
	}
}

// liftHolds takes holds out of the books, unless they are already.
func (t trial) liftHolds(holds ...*hold) {
	for _, hd := range holds {
		if !hd.lifted {
			t.do(step{hold: hd, n: -1})
		}
	}
}

// liftHoldsBelow lifts the holds on h, which may be nil, whose room claimant may take.
func (t trial) liftHoldsBelow(claimant *holder, h *host) {
	if h == nil {
		return
	}
	for _, hd := range h.holds {
		if claimant.outranks(hd.holder) {
			t.liftHolds(hd)
		}
	}
}
