// Package write makes the shim's changes to the cluster.
//
// Each one waits for its lane's turn, checks that this replica still leads, and is
// counted. Each names its pod by UID, so it never hits a later pod of the same name.
package write

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/shims/k8s/metrics"
	"github.com/allot-scheduler/allot/shims/k8s/pace"
)

// requestTimeout ends a request on a connection that has gone silent. It is above the
// 30 seconds that an admission webhook may take.
const requestTimeout = 35 * time.Second

// ErrDeposed is returned for a write that was not sent because the term is over.
var ErrDeposed = errors.New("this replica no longer leads")

// Writer writes for one term of leadership. It is safe for concurrent use.
type Writer struct {
	Client  kubernetes.Interface
	Pacer   *pace.Pacer
	Metrics *metrics.Metrics
	// Leads reports whether the term still holds.
	Leads func() bool
}

func (w *Writer) do(ctx context.Context, lane pace.Lane, count prometheus.Counter, request func(context.Context) error) error {
	if err := w.Pacer.Wait(ctx, lane); err != nil {
		return err
	}
	if !w.Leads() {
		return ErrDeposed
	}
	count.Inc()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

// CreateEvent writes an event.
func (w *Writer) CreateEvent(ctx context.Context, event *eventsv1.Event) error {
	return w.do(ctx, pace.Background, w.Metrics.Writes.Event, func(ctx context.Context) error {
		_, err := w.Client.EventsV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
		return err
	})
}

// SaveConfigMap creates or replaces a ConfigMap.
func (w *Writer) SaveConfigMap(ctx context.Context, configMap *corev1.ConfigMap) error {
	return w.do(ctx, pace.Urgent, w.Metrics.Writes.Configuration, func(ctx context.Context) error {
		configMaps := w.Client.CoreV1().ConfigMaps(configMap.Namespace)
		_, err := configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			_, err = configMaps.Create(ctx, configMap, metav1.CreateOptions{})
		}
		return err
	})
}

// AnnotateNode sets annotations, and removes those whose value is nil. It fails with a
// conflict if the node has changed since the caller read it.
func (w *Writer) AnnotateNode(ctx context.Context, node *corev1.Node, annotations map[string]*string) error {
	patch, err := json.Marshal(patch{Metadata: patchMetadata{ResourceVersion: node.ResourceVersion, Annotations: annotations}})
	if err != nil {
		return err
	}
	return w.do(ctx, pace.Urgent, w.Metrics.Writes.Node, func(ctx context.Context) error {
		_, err := w.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

type patch struct {
	Metadata patchMetadata     `json:"metadata"`
	Status   *corev1.PodStatus `json:"status,omitempty"`
}

// patchMetadata's UID and ResourceVersion are preconditions.
type patchMetadata struct {
	UID             types.UID          `json:"uid,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}
