package leader

import (
	"context"
	"sync"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/events"
)

const evictionWorkers = 16

// evictions deletes the victims of preemption. It does not go through the eviction API: the
// core has weighed the disruption budgets, and they may not defeat a guarantee.
type evictions struct {
	*Leader
	queue *queue

	mu     sync.Mutex
	wanted map[string]*allotv1.Eviction
}

func newEvictions(l *Leader) *evictions {
	e := &evictions{Leader: l, wanted: map[string]*allotv1.Eviction{}}
	e.queue = newQueue(l.flood.Named("eviction"), evictionWorkers, e.reconcile)
	return e
}

func (e *evictions) add(eviction *allotv1.Eviction) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wanted[eviction.GetPodKey()] = eviction
	e.queue.Add(eviction.GetPodKey())
}

// reset spares the victims of a session that has ended. The next one makes its own plans.
func (e *evictions) reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.wanted)
}

func (e *evictions) reconcile(ctx context.Context, key string) error {
	e.mu.Lock()
	eviction := e.wanted[key]
	e.mu.Unlock()
	if eviction == nil {
		return nil
	}
	if err := e.evict(ctx, eviction); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.wanted[key] == eviction {
		delete(e.wanted, key)
	}
	return nil
}

func (e *evictions) evict(ctx context.Context, eviction *allotv1.Eviction) (err error) {
	pod, application := e.mirror.Pod(eviction.GetPodKey())
	if pod != nil && pod.Spec.NodeName == "" { // Either the cache lags, or its placement has just been handed back.
		if pod, err = e.writer.Current(ctx, pod); err != nil {
			return err
		}
	}
	if !runs(pod) {
		return nil
	}
	why := e.describe(eviction)
	if err := e.writer.Evict(ctx, pod, why); err != nil {
		return err
	}
	e.Metrics.Evictions.Inc()
	e.events.Post(events.Event{About: events.Pod(pod), Reason: "Preempted", Message: why})
	e.Log.Info("Evicted", append(about(pod, application), zap.String("why", why))...)
	return nil
}

func runs(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && !cluster.Finished(pod)
}

// describe says who needed the room.
func (e *evictions) describe(eviction *allotv1.Eviction) string {
	if preemptor, _ := e.mirror.Pod(eviction.GetForPodKey()); preemptor != nil {
		return "Preempted for pod " + preemptor.Namespace + "/" + preemptor.Name + ": " + eviction.GetMessage()
	}
	return "Preempted: " + eviction.GetMessage()
}
