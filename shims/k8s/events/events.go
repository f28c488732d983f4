// Package events writes Kubernetes events without slowing binds or growing without bound.
//
// client-go's broadcaster starts a goroutine for each event, so that a burst of binds
// is a burst of twice the writes. Here events wait in two bounded queues, one for the
// few that need attention and one for the routine many. Surplus ones are dropped and counted.
package events

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	// routineCapacity holds the Scheduled events of a large burst until it is over.
	routineCapacity = 1 << 16
	notableCapacity = 1 << 12
	workers         = 2
	// staleAfter is when an event is no longer news.
	staleAfter = 10 * time.Minute
	// repeatAfter is how long a topic is left alone after an event about it.
	repeatAfter = 10 * time.Minute
	// The API server refuses a longer note or reporting instance.
	maxNote, maxInstance = 1024, 128
)

// ReasonGang is the reason of the events about a gang, as in YuniKorn.
const ReasonGang = "GangScheduling"

// Object is what an event is about.
type Object struct {
	Kind, Namespace, Name string
	UID                   types.UID
}

// Pod refers to a pod.
func Pod(pod *corev1.Pod) Object {
	return Object{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// Event is something for `kubectl describe` to show.
type Event struct {
	About           Object
	Warning         bool
	Reason, Message string
	// Topic aggregates: of the events with one topic and reason, only the first in ten minutes
	// is written. An application's ID makes a thousand alike pods one event. Empty is no topic.
	Topic string
}

type queued struct {
	Event
	at time.Time
}

// Options say how events are written.
type Options struct {
	// Create writes one event, when the lane's turn has come.
	Create func(context.Context, *eventsv1.Event) error
	// Controller and Instance say who reports.
	Controller, Instance string
	Dropped              prometheus.Counter
	Log                  *zap.Logger
}

// Lane queues events and writes them. It is safe for concurrent use, and posting never blocks.
type Lane struct {
	options          Options
	notable, routine chan *queued

	mu     sync.Mutex
	recent *cache.LRUExpireCache
}

// NewLane returns an empty lane.
func NewLane(options Options) *Lane {
	return &Lane{
		options: options,
		notable: make(chan *queued, notableCapacity),
		routine: make(chan *queued, routineCapacity),
		recent:  cache.NewLRUExpireCache(notableCapacity),
	}
}

// Post queues an event ahead of the routine ones.
func (l *Lane) Post(event Event) {
	if event.Topic == "" || l.isNews(event) {
		l.enqueue(l.notable, event)
	}
}

// isNews reports whether an event's topic is due, and then leaves it alone for a while.
func (l *Lane) isNews(event Event) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	topic := [2]string{event.Topic, event.Reason}
	_, seen := l.recent.Get(topic)
	if !seen {
		l.recent.Add(topic, nil, repeatAfter)
	}
	return !seen
}

// Scheduled queues the event that says where a pod was bound.
func (l *Lane) Scheduled(pod *corev1.Pod, node string) {
	l.enqueue(l.routine, Event{
		About: Pod(pod), Reason: "Scheduled",
		Message: "Successfully assigned " + pod.Namespace + "/" + pod.Name + " to " + node,
	})
}

func (l *Lane) enqueue(queue chan *queued, event Event) {
	select {
	case queue <- &queued{Event: event, at: time.Now()}:
	default:
		l.options.Dropped.Inc()
	}
}

// Run writes events until ctx ends, and drops those that are left.
func (l *Lane) Run(ctx context.Context) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for event := l.next(ctx); event != nil; event = l.next(ctx) {
				l.write(ctx, event)
			}
		})
	}
	running.Wait()
	l.options.Dropped.Add(float64(len(l.notable) + len(l.routine)))
}

func (l *Lane) next(ctx context.Context) *queued {
	if ctx.Err() != nil {
		return nil
	}
	select {
	case event := <-l.notable:
		return event
	default:
	}
	select {
	case event := <-l.notable:
		return event
	case event := <-l.routine:
		return event
	case <-ctx.Done():
		return nil
	}
}

func (l *Lane) write(ctx context.Context, event *queued) {
	if time.Since(event.at) > staleAfter {
		l.options.Dropped.Inc()
		return
	}
	if err := l.options.Create(ctx, l.object(event)); err != nil {
		l.options.Dropped.Inc()
		l.options.Log.Debug("Dropped an event", zap.String("reason", event.Reason), zap.String("about", event.About.Name), zap.Error(err))
	}
}

func (l *Lane) object(event *queued) *eventsv1.Event {
	about := event.About
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault),
			Name:      fmt.Sprintf("%s.%x", strings.TrimRight(cut(about.Name, 200), ".-"), event.at.UnixNano()),
		},
		EventTime:           metav1.NewMicroTime(event.at),
		ReportingController: l.options.Controller,
		ReportingInstance:   cut(l.options.Instance, maxInstance),
		Type:                kind,
		Action:              event.Reason,
		Reason:              event.Reason,
		Note:                cut(event.Message, maxNote),
		Regarding:           corev1.ObjectReference{APIVersion: "v1", Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, UID: about.UID},
	}
}

func cut(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
