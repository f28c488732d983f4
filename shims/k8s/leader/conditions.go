package leader

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/events"
	"github.com/allot-scheduler/allot/shims/k8s/pace"
)

// The reasons of a PodScheduled condition, besides Unschedulable. Both are YuniKorn's words.
const (
	reasonSkipped  = "SchedulingSkipped"
	reasonTimedOut = "ResourceReservationTimeout"
)

const (
	// A condition is written only if it has held for a moment, so that a pod that waits
	// briefly costs no write but its bind.
	urgentDelay     = 250 * time.Millisecond
	backgroundDelay = time.Second
	// urgentWorkers against bindWorkers is the share of a busy API server that urgent writes get.
	urgentWorkers     = 16
	backgroundWorkers = 2
)

// conditions keeps the PodScheduled condition of each waiting pod true. Autoscalers buy
// nodes on the reason Unschedulable, so setting and clearing that is urgent. Other
// wordings wait for binds.
type conditions struct {
	*Leader
	urgent, background *queue

	mu    sync.Mutex
	waits map[string]waiting
}

// waiting is why a pod waits.
type waiting struct {
	pod             *corev1.Pod
	application     string
	reason, message string
	// onlyTurn says that nothing blocks the pod, which is worth a write only to replace an older reason.
	onlyTurn bool
	// superseded is the version of the pod that the last write replaced. While the cache
	// still shows it, a further write could only conflict.
	superseded string
}

func newConditions(l *Leader) *conditions {
	c := &conditions{Leader: l, waits: map[string]waiting{}}
	log := l.flood.Named("condition")
	c.urgent = newQueue(log, urgentWorkers, func(ctx context.Context, key string) error { return c.reconcile(ctx, key, pace.Urgent) })
	c.background = newQueue(log, backgroundWorkers, func(ctx context.Context, key string) error { return c.reconcile(ctx, key, pace.Background) })
	return c
}

func (c *conditions) run(ctx context.Context) {
	var queues sync.WaitGroup
	queues.Go(func() { c.urgent.run(ctx) })
	queues.Go(func() { c.background.run(ctx) })
	queues.Wait()
}

func (c *conditions) wait(wait *allotv1.Wait) {
	why := waiting{reason: reasonSkipped, message: wait.GetMessage(), onlyTurn: wait.GetReason() == allotv1.WaitReason_WAIT_REASON_TURN}
	switch {
	case wait.GetReason() == allotv1.WaitReason_WAIT_REASON_GANG_TIMED_OUT:
		why.reason = reasonTimedOut
	case wait.GetNeedsNodes():
		why.reason, why.onlyTurn = corev1.PodReasonUnschedulable, false
	}
	for _, key := range wait.GetPodKeys() {
		c.set(key, why)
	}
}

// hold shows a reason of the shim's own.
func (c *conditions) hold(key, message string) {
	c.set(key, waiting{reason: reasonSkipped, message: message})
}

func (c *conditions) set(key string, why waiting) {
	if why.pod, why.application = c.mirror.Pod(key); why.pod == nil {
		return
	}
	c.mu.Lock()
	why.superseded = c.waits[key].superseded
	c.waits[key] = why
	c.mu.Unlock()
	c.review(key)
}

func (c *conditions) forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waits, key)
}

func (c *conditions) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.waits)
}

func (c *conditions) podChanged(pod *corev1.Pod) {
	c.review(string(pod.UID))
}

// review queues the write that a pod needs, if any.
func (c *conditions) review(key string) {
	switch update := c.needed(key); {
	case update == nil:
	case update.lane == pace.Urgent:
		c.urgent.AddAfter(key, urgentDelay)
	default:
		c.background.AddAfter(key, backgroundDelay)
	}
}

// conditionUpdate is a write that a pod needs.
type conditionUpdate struct {
	pod         *corev1.Pod
	application string
	condition   corev1.PodCondition
	lane        pace.Lane
}

func (c *conditions) needed(key string) *conditionUpdate {
	c.mu.Lock()
	why, waits := c.waits[key]
	c.mu.Unlock()
	if !waits {
		return nil
	}
	pod := c.cluster.Pod(why.pod)
	// A pod that has moved to another partition gets its reason from that one's shim.
	if !cluster.Bindable(pod) || !c.mirror.Scope.HasPod(pod) {
		c.forget(key)
		return nil
	}
	if pod.ResourceVersion == why.superseded {
		return nil
	}
	shown := cluster.ScheduledCondition(pod)
	message := why.message
	if why.reason == corev1.PodReasonUnschedulable {
		message += c.placeholders.trouble(why.application)
	}
	if why.onlyTurn && shown.Reason == "" || shown.Reason == why.reason && shown.Message == message && why.reason != reasonTimedOut {
		return nil
	}
	update := &conditionUpdate{pod: pod, application: why.application, condition: notScheduled(why.reason, message), lane: pace.Background}
	switch {
	case why.reason == reasonTimedOut:
		update.lane = pace.Urgent
	case shown.Reason == why.reason: // A gang's timeout may be counted from this time.
		update.condition.LastTransitionTime = shown.LastTransitionTime
	case shown.Reason == corev1.PodReasonUnschedulable, why.reason == corev1.PodReasonUnschedulable:
		update.lane = pace.Urgent
	}
	return update
}

func notScheduled(reason, message string) corev1.PodCondition {
	return corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
}

func (c *conditions) reconcile(ctx context.Context, key string, lane pace.Lane) error {
	update := c.needed(key)
	if update == nil {
		return nil
	}
	if update.lane != lane {
		c.review(key)
		return nil
	}
	event := events.Event{About: events.Pod(update.pod), Warning: true, Message: update.condition.Message, Topic: update.application + "/" + update.condition.Reason}
	var err error
	if update.condition.Reason == reasonTimedOut {
		event.Reason, err = "ApplicationFailed", c.writer.Fail(ctx, update.pod, update.condition)
	} else {
		event.Reason, err = "FailedScheduling", c.writer.SetCondition(ctx, lane, update.pod, update.condition)
	}
	if err == nil {
		c.wrote(key, update.pod)
		c.events.Post(event)
	}
	return err
}

func (c *conditions) wrote(key string, over *corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if why, waits := c.waits[key]; waits {
		why.superseded = over.ResourceVersion
		c.waits[key] = why
	}
}
