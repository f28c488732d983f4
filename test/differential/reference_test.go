package differential

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/internal/controlplane"
)

// askKubeScheduler starts a kube-scheduler, which thus sees the whole cluster before it
// judges a probe. It binds nothing, because the extender refuses every node.
func askKubeScheduler(t *testing.T, cp *controlplane.ControlPlane, probes []*corev1.Pod) map[string]verdict {
	var mu sync.Mutex
	passed := map[string][]string{}
	extender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var filter struct {
			Pod       corev1.Pod
			NodeNames []string
		}
		if err := json.NewDecoder(r.Body).Decode(&filter); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		passed[filter.Pod.Name] = slices.Sorted(slices.Values(filter.NodeNames))
		fmt.Fprint(w, `{"NodeNames": []}`)
	}))
	defer extender.Close()

	scheduler, err := cp.StartScheduler(t.Context(), controlplane.SchedulerOptions{Configuration: fmt.Sprintf(`
percentageOfNodesToScore: 100
profiles: [{plugins: {postFilter: {disabled: [{name: "*"}]}}}]
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 1m}]
`, extender.URL)})
	must(t, err)
	defer scheduler.Stop()

	verdicts := map[string]verdict{}
	must(t, wait.PollUntilContextTimeout(t.Context(), 300*time.Millisecond, 2*time.Minute, false, func(ctx context.Context) (bool, error) {
		pods, err := cp.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
		if err != nil {
			return false, err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, pod := range pods.Items {
			for _, condition := range pod.Status.Conditions {
				verdicts[pod.Name] = verdict{nodes: passed[pod.Name], why: condition.Message}
			}
		}
		return len(verdicts) == len(probes), nil
	}))
	return verdicts
}
