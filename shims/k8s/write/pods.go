package write

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/allot-scheduler/allot/shims/k8s/pace"
)

// Bind makes one attempt to put a pod on a node. The API server copies the annotations
// to the pod in the same write.
func (w *Writer) Bind(ctx context.Context, pod *corev1.Pod, node string, annotations map[string]string) error {
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Annotations: annotations},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}
	return w.do(ctx, pace.Binds, w.Metrics.Writes.Binding, func(ctx context.Context) error {
		started := time.Now()
		// A retry inside client-go would skip the checks of the lease and the node.
		err := w.Client.CoreV1().RESTClient().Post().MaxRetries(0).
			Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("binding").
			Body(binding).Do(ctx).Error()
		w.Metrics.BindDuration.Observe(time.Since(started).Seconds())
		return err
	})
}

// Current reads a pod past the cache, to learn what a write did. It returns nil if the pod is gone.
func (w *Writer) Current(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	if err := w.Pacer.Wait(ctx, pace.Binds); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	current, err := w.Client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && current.UID != pod.UID:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return current, nil
}

// SetCondition sets one condition of a pod that is not bound. It fails with a conflict if
// the pod has changed since the caller read it, so it cannot land after a bind.
func (w *Writer) SetCondition(ctx context.Context, lane pace.Lane, pod *corev1.Pod, condition corev1.PodCondition) error {
	return w.patchStatus(ctx, lane, w.Metrics.Writes.Condition, pod, pod.ResourceVersion,
		corev1.PodStatus{Conditions: []corev1.PodCondition{condition}})
}

// Fail ends a pod that is not bound, and gives its condition's reason and message as the
// pod's own. It has the precondition of SetCondition.
func (w *Writer) Fail(ctx context.Context, pod *corev1.Pod, condition corev1.PodCondition) error {
	return w.patchStatus(ctx, pace.Urgent, w.Metrics.Writes.Failure, pod, pod.ResourceVersion, corev1.PodStatus{
		Phase: corev1.PodFailed, Reason: condition.Reason, Message: condition.Message, Conditions: []corev1.PodCondition{condition},
	})
}

// Evict deletes a pod with its own grace period. It first marks the pod as preempted, so
// that a Job's failure policy can tell.
func (w *Writer) Evict(ctx context.Context, pod *corev1.Pod, why string) error {
	count := w.Metrics.Writes.Eviction
	err := w.patchStatus(ctx, pace.Urgent, count, pod, "", corev1.PodStatus{Conditions: []corev1.PodCondition{{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		Message: why, LastTransitionTime: metav1.Now(),
	}}})
	if err != nil {
		return err
	}
	return w.delete(ctx, count, pod, nil)
}

// CreatePlaceholder creates a placeholder pod.
func (w *Writer) CreatePlaceholder(ctx context.Context, pod *corev1.Pod) (created *corev1.Pod, err error) {
	err = w.do(ctx, pace.Urgent, w.Metrics.Writes.Placeholder, func(ctx context.Context) error {
		created, err = w.Client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	return created, err
}

// DeletePlaceholder removes a placeholder pod at once.
func (w *Writer) DeletePlaceholder(ctx context.Context, pod *corev1.Pod) error {
	return w.delete(ctx, w.Metrics.Writes.Placeholder, pod, new(int64(0)))
}

// delete succeeds too if the pod is gone already.
func (w *Writer) delete(ctx context.Context, count prometheus.Counter, pod *corev1.Pod, grace *int64) error {
	err := w.do(ctx, pace.Urgent, count, func(ctx context.Context) error {
		return w.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &pod.UID}, GracePeriodSeconds: grace,
		})
	})
	if Outdated(err) {
		return nil
	}
	return err
}

func (w *Writer) patchStatus(ctx context.Context, lane pace.Lane, count prometheus.Counter,
	pod *corev1.Pod, resourceVersion string, status corev1.PodStatus,
) error {
	patch, err := json.Marshal(patch{Metadata: patchMetadata{UID: pod.UID, ResourceVersion: resourceVersion}, Status: &status})
	if err != nil {
		return err
	}
	return w.do(ctx, lane, count, func(ctx context.Context) error {
		return w.Client.CoreV1().RESTClient().Patch(types.StrategicMergePatchType).
			Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("status").
			Body(patch).Do(ctx).Error()
	})
}

// Outdated reports whether a write failed because its object has changed or gone. The
// watch will bring the news, so there is no point in trying again before it has.
func Outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}
