package mock

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/allot-scheduler/allot/shims/mock/workload"
)

// event is something that the simulation will do.
type event struct {
	at       time.Time
	sequence uint64
	happen   func()
}

// agenda holds events in the order of their times, and then of their planning.
type agenda struct {
	events   *btree.BTreeG[*event]
	sequence uint64
	// limit ends the run, and is no reason for it to go on.
	limit *event
}

func newAgenda() agenda {
	return agenda{events: btree.NewBTreeGOptions(func(a, b *event) bool {
		if order := a.at.Compare(b.at); order != 0 {
			return order < 0
		}
		return a.sequence < b.sequence
	}, btree.Options{NoLocks: true})}
}

// at plans an event for a time of the clock.
func (s *Simulation) at(at time.Time, happen func()) *event {
	a := &s.agenda
	a.sequence++
	e := &event{at, a.sequence, happen}
	a.events.Set(e)
	if first, _ := a.events.Min(); first == e {
		s.poke()
	}
	return e
}

// after plans an event for a span of the workload's time after start. It returns nil for one that never comes.
func (s *Simulation) after(start time.Time, span time.Duration, happen func()) *event {
	if span == workload.Never {
		return nil
	}
	return s.at(start.Add(s.byClock(span)), happen)
}

func (s *Simulation) byClock(span time.Duration) time.Duration {
	return time.Duration(min(float64(span)/s.workload.TimeScale, float64(workload.Never/2)))
}

// cancel takes an event, which may be nil or past, off the agenda.
func (a *agenda) cancel(e *event) {
	if e != nil {
		a.events.Delete(e)
	}
}

func (a *agenda) clear() { a.events.Clear() }

func (a *agenda) takeDue(now time.Time) *event {
	if first, found := a.events.Min(); !found || first.at.After(now) {
		return nil
	}
	first, _ := a.events.PopMin()
	return first
}

func (a *agenda) untilNext(now time.Time, atMost time.Duration) time.Duration {
	if first, found := a.events.Min(); found {
		return min(first.at.Sub(now), atMost)
	}
	return atMost
}

func (a *agenda) isEmpty() bool {
	first, found := a.events.Min()
	return !found || first == a.limit && a.events.Len() == 1
}
