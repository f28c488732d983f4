package leader

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/shims/k8s/cluster"
	"github.com/allot-scheduler/allot/shims/k8s/events"
	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/write"
)

const (
	firstBindRetry = 50 * time.Millisecond
	// outageRetry is how soon binds resume after an outage.
	outageRetry = time.Second
	// ownTrouble is the number of failures, with the API server otherwise well, after which
	// the trouble is taken to be the pod's own, such as a webhook on its namespace.
	ownTrouble = 3
)

// attempts is the history of one binding.
type attempts struct {
	*binding
	// inDoubt says that an attempt may have taken effect without our knowing.
	inDoubt bool
	// troubles counts the attempts that failed although the pod could be read.
	troubles int
	pause    time.Duration
}

// bind tries until the outcome is known or the term ends. Requests get the longer context.
//
// While the API server is away it keeps its worker, so that no more placements are claimed.
// With a trouble of its own it carries on in a goroutine of workers, and holds up no other pod.
func (b *binder) bind(requests, term context.Context, next *binding, workers *sync.WaitGroup) {
	a := &attempts{binding: next}
	retry := func() (settled bool) { return !sleep(term, wait.Jitter(a.pause, 0.2)) || b.attempt(requests, a) }
	settled := b.attempt(requests, a)
	for !settled && a.troubles < ownTrouble {
		settled = retry()
	}
	if !settled {
		workers.Go(func() {
			for !settled {
				settled = retry()
			}
		})
	}
}

// attempt reports whether the binding is settled.
func (b *binder) attempt(ctx context.Context, a *attempts) bool {
	if !b.session.Begin(a.Placement) { // The pod is gone, or has been seen on a node.
		b.seenElsewhere(a.binding)
		return true
	}
	objection := b.objection(a.binding)
	err := objection
	if err == nil {
		err = b.writer.Bind(ctx, a.pod, a.Node, b.annotations(a.binding))
	}
	switch {
	case err == nil:
		b.bound(a.binding)
		return true
	case errors.Is(err, write.ErrDeposed), ctx.Err() != nil:
		return true // The next leader sees what became of it.
	case objection != nil && !a.inDoubt:
		b.refuse(a.binding, err)
		return true
	case !apierrors.IsTooManyRequests(err) && b.judge(ctx, a, err, objection != nil || denied(err)):
		return true
	}
	b.Metrics.Binds.Retried.Inc()
	b.log.Warn("A bind failed; trying again on the same node", append(about(a.pod, a.application), zap.String("node", a.Node), zap.Error(err))...)
	longest := outageRetry
	if a.troubles >= ownTrouble {
		longest = maxRetry
	}
	a.pause = min(max(2*a.pause, firstBindRetry), longest)
	if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
		a.pause = max(a.pause, min(time.Duration(seconds)*time.Second, maxRetry))
	}
	return false
}

// objection says why a pod should not be bound after all.
func (b *binder) objection(next *binding) error {
	b.mu.Lock()
	eviction := next.eviction
	b.mu.Unlock()
	if eviction != nil {
		return errors.New(eviction.GetMessage())
	}
	_, err := b.suitableNode(next)
	return err
}

// denied reports whether the API server has answered that it will not do the bind.
func denied(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	code := status.Status().Code
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError &&
		code != http.StatusUnauthorized && code != http.StatusRequestTimeout
}

// judge reads the pod to learn what a failed attempt means, and reports whether that settles
// the binding. A conflict, say, may be the echo of an earlier attempt whose reply was lost.
func (b *binder) judge(ctx context.Context, a *attempts, failure error, final bool) bool {
	a.inDoubt = a.inDoubt || !final
	current, err := b.writer.Current(ctx, a.pod)
	switch {
	case err != nil:
		return false
	case current != nil && current.Spec.NodeName == a.Node:
		b.bound(a.binding)
		return true
	case !cluster.Bindable(current):
		b.seenElsewhere(a.binding)
		return true
	}
	a.troubles++
	// An internal error that goes on while reads work is a webhook that fails closed.
	if final || a.troubles >= ownTrouble && apierrors.IsInternalError(failure) {
		b.refuse(a.binding, fmt.Errorf("binding to node %s: %w", a.Node, failure))
		return true
	}
	return false
}

func (b *binder) annotations(next *binding) map[string]string {
	if next.Memo == nil {
		return nil
	}
	return map[string]string{meta.KeyMemo: b.mirror.Signer.Seal(next.Memo, next.pod.UID)}
}

func (b *binder) bound(done *binding) {
	b.Metrics.Binds.Bound.Inc()
	b.events.Scheduled(done.pod, done.Node)
	if entry := b.log.Check(zap.DebugLevel, "Bound"); entry != nil {
		entry.Write(append(about(done.pod, done.application), zap.String("node", done.Node))...)
	}
	if eviction := b.settle(done); eviction != nil {
		b.evictions.add(eviction)
	}
}

// seenElsewhere ends a binding whose pod the watch has told the core about, or soon will.
func (b *binder) seenElsewhere(done *binding) {
	if latest := b.cluster.Pod(done.pod); latest != nil && latest.Spec.NodeName == done.Node {
		b.bound(done)
		return
	}
	b.Metrics.Binds.Gone.Inc()
	b.settle(done)
}

func (b *binder) refuse(done *binding, why error, avoid ...string) {
	b.Metrics.Binds.Refused.Inc()
	b.conditions.forget(done.Pod)
	b.session.Refuse(done.Placement, why.Error(), avoid...)
	b.log.Info("Handed a placement back", append(about(done.pod, done.application), zap.String("node", done.Node), zap.Error(why))...)
	if b.settle(done) == nil {
		b.events.Post(events.Event{
			About: events.Pod(done.pod), Warning: true, Reason: "PodBindFailure", Message: why.Error(), Topic: done.application,
		})
	}
}
