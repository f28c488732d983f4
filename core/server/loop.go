package server

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
)

const (
	// A slice of scheduling ends once sliceTime has passed, which is checked every sliceSteps. With
	// shorter ones a burst is read far ahead of its placing, and each pod has left the cache by its turn.
	sliceTime  = 4 * time.Millisecond
	sliceSteps = 256
)

// loop is the state that belongs to a partition's goroutine.
type loop struct {
	partition       *Partition
	server          *Server
	log, placements *zap.Logger
	time            steadyTime

	// These outlive sessions.
	status   Status
	events   *event.Ring
	history  *engine.History
	file     *fileState
	settings *settingsState
	readers  readerShare
	// lastListed is the latest configuration that had this partition, by which it drains.
	lastListed *config.Partition

	engine *engine.Engine
	output *output
	groups *groups
	// applied says that the engine has the configuration in force.
	applied bool
	// configured says that it has had one that lists the partition.
	configured bool
	// session is nil while no shim is connected.
	session *session
	// inputs is nil once the shim has sent its last.
	inputs <-chan *input
	// requests counts the session's batches that have been applied.
	requests uint64
	// unfinished says that the engine may have decisions to make, and timed that it will later.
	unfinished, timed bool
	alarm             alarm
}

// newLoop leaves the partition readable if the configuration file describes it.
func newLoop(p *Partition) *loop {
	s := p.server
	l := &loop{
		partition: p, server: s, log: s.log.With(zap.String("partition", p.name)),
		time:   steadyTime{clock: s.options.Clock, origin: s.options.Clock.Now()},
		events: event.NewRing(0), history: engine.NewHistory(),
	}
	l.placements = l.log.Named("scheduler")
	l.followSettings()
	l.startEngine(nil)
	if l.followFile(); l.status.FromFile {
		l.engine.Sync()
		l.status.Synced = true
	}
	l.publish()
	return l
}

func (l *loop) run(ctx context.Context) {
	defer l.endSession(errStopping)
	for ctx.Err() == nil {
		l.followSettings()
		l.followFile()
		l.takeInput()
		l.schedule()
		l.publish()
		l.settleSession()
		if l.canSchedule() {
			l.attendOthers()
		} else {
			l.sleep(ctx)
		}
	}
}

// takeInput applies what the shim has sent, but no more than was waiting, so that
// a shim that sends without pause still gets decisions.
func (l *loop) takeInput() {
	for range max(1, len(l.inputs)) {
		select {
		case in, open := <-l.readableInputs():
			l.apply(in, open)
		default:
			return
		}
	}
}

func (l *loop) readableInputs() <-chan *input {
	if l.output.backlog() >= inputBacklog {
		return nil
	}
	return l.inputs
}

func (l *loop) apply(in *input, open bool) {
	if !open {
		l.inputs = nil
		return
	}
	if l.requests = in.requests; len(in.steps) > 0 {
		l.advance()
	}
	l.status.Counters.Updates += uint64(len(in.steps))
	pods := in.pods
	for _, step := range in.steps {
		var err error
		if step.do == nil {
			err, pods = l.engine.UpdatePod(pods[0]), pods[1:]
		} else {
			err = step.do(l, step.id)
		}
		if err != nil {
			l.status.Counters.Rejections++
			l.output.reject(step.kind, step.id, err)
		}
	}
	l.session.inputRoom.Release(in.bytes)
	in.recycle()
}

// advance tells the engine the time, ahead of something that may give it work.
func (l *loop) advance() {
	l.engine.Advance(l.time.now())
	l.unfinished = true
	l.readers.noteWork()
}

func (l *loop) canSchedule() bool {
	return l.unfinished && l.session != nil && !l.session.hasEnded() && l.status.Synced && l.output.backlog() < scheduleBacklog
}

func (l *loop) schedule() {
	if l.session != nil && l.alarm.hasRung() {
		l.unfinished = true
	}
	if !l.canSchedule() {
		return
	}
	l.advance()
	began, before := time.Now(), l.status.Counters.Placements
	var took time.Duration
	for l.unfinished && took < sliceTime {
		l.unfinished = l.engine.Schedule(sliceSteps)
		took = time.Since(began)
	}
	if observer := l.server.options.Observer; observer != nil {
		observer.Slice(l.partition.name, took, int(l.status.Counters.Placements-before))
	}
	if l.unfinished {
		return
	}
	var at engine.Time
	if at, l.timed = l.engine.NextWake(); l.timed {
		l.alarm.set(at, &l.time, l.partition)
	}
}

// publish shows the status before the shim hears of what led to it, so that a
// query made on hearing a decision is never behind it.
func (l *loop) publish() {
	_, nextEvent := l.events.Bounds()
	l.partition.publish(&l.status, nextEvent)
	if l.unfinished || l.timed || l.groups.isSearching() {
		l.output.flush(0)
	} else {
		l.output.flush(l.requests)
	}
}

// attendOthers gives a turn to those who wait, without waiting for them.
func (l *loop) attendOthers() {
	select {
	case call := <-l.partition.calls:
		call(l)
	default:
	}
	for l.readers.delay() == 0 {
		select {
		case read := <-l.partition.reads:
			l.status.Counters.ReadTime += l.readers.charge(func() { read(l) })
		default:
			return
		}
	}
}

// sleep waits for one thing to do, and does it.
func (l *loop) sleep(ctx context.Context) {
	reads, readersDue := l.partition.reads, (<-chan time.Time)(nil)
	if delay := l.readers.delay(); delay > 0 {
		reads, readersDue = nil, time.After(delay)
	}
	select {
	case in, open := <-l.readableInputs():
		l.apply(in, open)
	case call := <-l.partition.calls:
		call(l)
	case read := <-reads:
		l.status.Counters.ReadTime += l.readers.charge(func() { read(l) })
	case <-readersDue:
	case <-l.partition.woken:
	case <-ctx.Done():
	}
}

func (l *loop) followSettings() {
	settings := l.server.settings.current.Load()
	if settings == l.settings {
		return
	}
	l.settings = settings
	if settings.EventTracking {
		l.events.Resize(settings.RingCapacity)
	} else {
		l.events.Resize(0)
	}
}
