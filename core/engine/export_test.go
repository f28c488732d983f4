package engine

// What the model is told. It judges these facts, and works out all else itself.

// SeenHold is a hold. Pod is empty for a missing member of a gang, and Node for a hold on quota alone.
type SeenHold struct {
	Application, Pod, Group, Node string
	// UpTo is set if the hold counts only against those limits and their like in the queues below.
	UpTo []SeenLimit
	// Holder is the place of the hold's holder among all holders.
	Holder    int
	Overtaken bool
	Shape     ShapeID
}

// SeenLimit is the limits of one kind in a queue.
type SeenLimit struct {
	Queue string
	Kind  ReasonKind
}

func (e *Engine) SeeHolds() []SeenHold {
	e.refresh()
	var seen []SeenHold
	for i, h := range e.holders {
		for j, hd := range h.holds {
			s := SeenHold{Application: h.app.ID, Holder: i, Overtaken: h.claim() == overtaken, Shape: hd.kind.shape.id}
			if hd.host != nil {
				s.Node = hd.host.Name
			}
			for _, a := range hd.upTo {
				s.UpTo = append(s.UpTo, SeenLimit{a.queue.path, a.owner})
			}
			if hd.group != nil {
				s.Group = hd.group.name
			} else if p := h.line.members()[j]; p.standIn {
				s.Group = p.group.name
			} else {
				s.Pod = p.key
			}
			seen = append(seen, s)
		}
	}
	return seen
}

// SeeGangReady reports whether an application's gang waits to start, can be tried and holds nothing.
func (e *Engine) SeeGangReady(id string) bool {
	g := e.apps[id].gang
	return g != nil && g.line != nil && g.line.holder == nil && len(g.members) > 0
}

// SeeInLine reports whether the member of a gang is treated as an ordinary ask.
func (e *Engine) SeeInLine(key string) bool { return e.pods.Get(key).line != nil }

// SeeDoomed reports whether an ask was a member of a gang that has failed.
func (e *Engine) SeeDoomed(key string) bool { return e.pods.Get(key).details().doomed }

// SeeRecord returns the current run of an application.
func (e *Engine) SeeRecord(id string) (Record, bool) {
	app := e.apps[id]
	if app == nil {
		return Record{}, false
	}
	return app.Record, app.queue != nil
}

// SeenQueue is a queue's figures.
type SeenQueue struct {
	Path                        string
	Draining                    bool
	Used, Held, Max, Guaranteed map[string]int64
	Users                       map[string]map[string]int64
}

func (e *Engine) SeeQueues() map[string]SeenQueue {
	e.refresh()
	seen, names := map[string]SeenQueue{}, e.names.List()
	for path, q := range e.queues {
		s := SeenQueue{path, q.isDraining(), q.allocated().Named(names), q.held.Named(names), q.max.Named(names), q.guaranteed.Named(names), map[string]map[string]int64{}}
		for key, a := range q.accounts {
			if key.owner == WaitsForUserLimit {
				s.Users[key.name] = a.allocated().Named(names)
			}
		}
		seen[path] = s
	}
	return seen
}

// SeeWork reports whether the next step could be a placement in turn. It only spares the model time.
func (e *Engine) SeeWork() bool {
	e.refresh()
	l := e.nextLine()
	return l != nil && !l.need.isShut()
}

// SeeNextToFit returns the key of the first ask in the order that has quota and a node, by trying each. It is empty if there is none.
func (e *Engine) SeeNextToFit() string {
	e.refresh()
	for _, l := range e.root.appendLines(nil) {
		if p := l.asks.First(); limitOn(l.app, p.kind.size).kind == 0 && e.choose(p.kind) != nil {
			return p.key
		}
	}
	return ""
}
