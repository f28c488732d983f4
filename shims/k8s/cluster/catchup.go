package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	catchUpPeriod = 50 * time.Millisecond
	// probeSeconds is how long the API server has to replay an event that it holds.
	probeSeconds = 2
)

// CatchUp returns once the pod cache has every change made before the call. A new leader
// whose cache lagged would miss its predecessor's last binds, and give their room away.
func (c *Cluster) CatchUp(ctx context.Context) error {
	var target string
	return wait.PollUntilContextCancel(ctx, catchUpPeriod, true, func(ctx context.Context) (bool, error) {
		if target == "" {
			target = c.serverVersion(ctx)
		}
		cached := c.Pods.Informer().GetStore().LastStoreSyncResourceVersion()
		order, err := resourceversion.CompareResourceVersion(cached, target)
		// Objects of all kinds move the version on, so a cache that is behind it may still lack no pod.
		return err == nil && (order >= 0 || c.nothingAfter(ctx, cached)), nil
	})
}

// serverVersion returns how far the API server's own cache of pods has come, or "" on an error.
func (c *Cluster) serverVersion(ctx context.Context) string {
	none, err := c.watcher.CoreV1().Pods("").List(ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.nodeName=no.such.node"})
	if err != nil {
		return ""
	}
	return none.ResourceVersion
}

// nothingAfter reports whether no pod has changed since a version. The server must end the watch
// itself, having sent nothing: one that is only silent may be held up on its way.
func (c *Cluster) nothingAfter(ctx context.Context, version string) bool {
	began := time.Now()
	probe, err := c.watcher.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(probeSeconds))})
	if err != nil {
		return false
	}
	defer probe.Stop()
	_, changed := <-probe.ResultChan()
	return !changed && ctx.Err() == nil && time.Since(began) >= probeSeconds*time.Second
}
