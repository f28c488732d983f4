package admission_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

// largePod has about 500 KiB: 20 containers of 300 variables each, and 200 task groups.
func largePod() *corev1.Pod {
	var groups []string
	for i := range 200 {
		groups = append(groups, fmt.Sprintf(`{"name":"group-%d","minMember":4,"minResource":{"cpu":"1","memory":"2Gi"},"nodeSelector":{"pool":"a"}}`, i))
	}
	pod := newPod(nil, pairs{meta.KeyTaskGroups: "[" + strings.Join(groups, ",") + "]"})
	container := pod.Spec.Containers[0]
	for i := range 300 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("VARIABLE_", i), Value: strings.Repeat("x", 50)})
	}
	for i := range 20 {
		container.Name = fmt.Sprint("container-", i)
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	return pod
}

// BenchmarkCreatePod shows what the webhook adds to the creation of a pod. The shim's pass unreviewed.
func BenchmarkCreatePod(b *testing.B) {
	start(b, nil)
	namespace := newNamespace(b, "bench", nil)
	for _, size := range []struct {
		name string
		pod  *corev1.Pod
	}{{"small", newPod(nil, nil)}, {"large", largePod()}} {
		for _, by := range [][2]string{{"unreviewed", shimUser}, {"reviewed", "alice"}} {
			b.Run(size.name+"/"+by[0], func(b *testing.B) {
				client := as(by[1])
				for b.Loop() {
					client.mustCreate(b, namespace, size.pod)
				}
			})
		}
	}
}

// BenchmarkEditConfigMap does the same for an edit of compressed queues. A ConfigMap of another name passes unreviewed.
func BenchmarkEditConfigMap(b *testing.B) {
	start(b, nil)
	admin := as("admin")
	for _, count := range []int{10, 5000} {
		var queues strings.Builder
		queues.WriteString(goodQueues + "        queues:\n")
		for i := range count {
			fmt.Fprintf(&queues, "          - {name: team-%d, resources: {guaranteed: {vcore: 1}, max: {vcore: 8, memory: 64Gi}}}\n", i)
		}
		for _, name := range [][2]string{{"unreviewed", "other"}, {"reviewed", "allot-configs"}} {
			b.Run(fmt.Sprintf("queues=%d/%s", count, name[0]), func(b *testing.B) {
				edited := configMap(name[1], nil)
				edited.Data, edited.BinaryData = settings.Values{"queues.yaml": queues.String()}.ConfigMapData()
				for edit := 0; b.Loop(); edit++ {
					edited.Data["service.clusterId"] = fmt.Sprint(edit)
					must(b, putConfigMap(b, admin, edited))
				}
			})
		}
	}
}
