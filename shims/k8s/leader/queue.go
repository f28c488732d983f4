package leader

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/write"
)

const (
	minRetry = 200 * time.Millisecond
	maxRetry = 10 * time.Second
)

// queue has workers bring one object at a time to the state that is wanted, and try again
// with a back-off when they fail.
type queue struct {
	workqueue.TypedRateLimitingInterface[string]
	workers   int
	reconcile func(ctx context.Context, key string) error
	log       *zap.Logger
}

func newQueue(log *zap.Logger, workers int, reconcile func(context.Context, string) error) *queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](minRetry, maxRetry)
	return &queue{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(backoff), workers: workers, reconcile: reconcile, log: log}
}

func (q *queue) run(ctx context.Context) {
	context.AfterFunc(ctx, q.ShutDown)
	var workers sync.WaitGroup
	for range q.workers {
		workers.Go(func() {
			for key, over := q.Get(); !over && ctx.Err() == nil; key, over = q.Get() {
				q.work(ctx, key)
			}
		})
	}
	workers.Wait()
}

func (q *queue) work(ctx context.Context, key string) {
	defer q.Done(key)
	err := q.reconcile(ctx, key)
	if err == nil || ctx.Err() != nil {
		q.Forget(key)
		return
	}
	if !write.Outdated(err) {
		q.log.Warn("A write failed; trying again", zap.String("key", key), zap.Error(err))
	}
	q.AddRateLimited(key)
}

// about names a pod in a log.
func about(pod *corev1.Pod, application string) []zap.Field {
	return []zap.Field{
		zap.String("pod", pod.Namespace+"/"+pod.Name), zap.String("application", application), zap.String("queue", meta.Queue(&pod.ObjectMeta)),
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
