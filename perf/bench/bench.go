// Package bench puts pods on a cluster and times them, through the Kubernetes API alone.
//
// A [Bench] is a namespace that it creates and deletes. A [Trial] is one scheduler's turn at
// one case in it. Nothing outside that namespace is ever written.
package bench

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/allot-scheduler/allot/perf/config"
)

// patience is how long the cluster may take over what is not measured, such as clearing up.
const patience = time.Minute

// Bench is a namespace of our own on a cluster.
type Bench struct {
	client    kubernetes.Interface
	common    config.Common
	namespace *corev1.Namespace
	progress  io.Writer
	trials    int
}

// Open creates the namespace. Close deletes it.
func Open(ctx context.Context, client kubernetes.Interface, common config.Common, progress io.Writer) (*Bench, error) {
	b := &Bench{common: common, progress: progress}
	return b, b.MoveTo(ctx, client)
}

// MoveTo goes on in a new namespace of a cluster that has replaced the last.
func (b *Bench) MoveTo(ctx context.Context, client kubernetes.Interface) error {
	// An interrupt must not cut this short, or we would not know what to delete.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	namespace, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: b.common.Namespace + "-perf-",
		Labels:       map[string]string{"app.kubernetes.io/managed-by": "allot-perf"},
		// Allot's and YuniKorn's webhooks would hand every pod to their own scheduler.
		Annotations: map[string]string{"yunikorn.apache.org/namespace.enableYuniKorn": "false"},
	}}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("cannot create a namespace to work in: %w", err)
	}
	b.client, b.namespace = client, namespace
	return nil
}

// Namespace is the namespace's name.
func (b *Bench) Namespace() string { return b.namespace.Name }

func (b *Bench) maxWait() time.Duration { return time.Duration(b.common.MaxWaitSeconds) * time.Second }

// Close deletes the namespace, and with it any pods that are left, even if ctx has ended.
func (b *Bench) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err := persist(ctx, func() error {
		return b.client.CoreV1().Namespaces().Delete(ctx, b.Namespace(), *metav1.NewPreconditionDeleteOptions(string(b.namespace.UID)))
	})
	if err != nil {
		return fmt.Errorf("cannot clean up; run `kubectl delete namespace %s`: %w", b.Namespace(), err)
	}
	return nil
}

// persist repeats a deletion for some seconds. It is done if the object is gone, or is another of the same name.
func persist(ctx context.Context, remove func() error) error {
	return retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 7}, func(error) bool { return ctx.Err() == nil }, func() error {
		if err := remove(); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
		return nil
	})
}

// admits tries a pod without creating it. A new namespace refuses pods until it has its service account.
func (b *Bench) admits(ctx context.Context, pod *corev1.Pod) error {
	lacksAccount := func(err error) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "service account")
	}
	return retry.OnError(wait.Backoff{Duration: 200 * time.Millisecond, Steps: 150}, lacksAccount, func() error {
		admitted, err := b.client.CoreV1().Pods(b.Namespace()).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && admitted.Spec.SchedulerName != pod.Spec.SchedulerName {
			return fmt.Errorf("a webhook changes the pods' scheduler from %s to %s", pod.Spec.SchedulerName, admitted.Spec.SchedulerName)
		}
		return err
	})
}
