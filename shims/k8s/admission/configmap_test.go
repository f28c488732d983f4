package admission_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

const (
	goodQueues = "partitions:\n  - name: default\n    queues:\n      - name: root\n        submitacl: '*'\n"
	badQueues  = goodQueues + "        queues:\n          - name: a\n            resources: {max: {memory: lots}}\n"
)

func configMap(name string, data pairs) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
}

// No core runs in any test here.
func TestBadConfigurationIsRefused(t *testing.T) {
	start(t, nil)
	admin := as("admin")
	_, validators := config.Parse([]byte(badQueues))

	wantRefusal(t, putConfigMap(t, admin, configMap("allot-configs", pairs{"queues.yaml": badQueues})), "queues.yaml: "+validators.Error())
	must(t, putConfigMap(t, admin, configMap("allot-configs", pairs{"queues.yaml": goodQueues, "log.levle": "warn"})))
	admin.wantWarning(t, "log.levle is ignored")

	both := putConfigMap(t, admin, configMap("allot-configs", pairs{"queues.yaml": badQueues, "kubernetes.qps": "fast"}))
	wantRefusal(t, both, validators.Error())
	wantRefusal(t, both, `kubernetes.qps: "fast"`)

	compressed := configMap("allot-configs", nil)
	_, compressed.BinaryData = settings.Values{"queues.yaml": badQueues + string(make([]byte, 1<<17))}.ConfigMapData()
	wantRefusal(t, putConfigMap(t, admin, compressed), "queues.yaml: ")
	compressed.BinaryData["queues.yaml.gz"] = compressed.BinaryData["queues.yaml.gz"][:40]
	wantRefusal(t, putConfigMap(t, admin, compressed), "cannot be uncompressed")

	// The edit that makes a bad text count is refused, in whichever ConfigMap the text is.
	must(t, putConfigMap(t, admin, configMap("allot-defaults", pairs{"batch.yaml": badQueues})))
	wantRefusal(t, putConfigMap(t, admin, configMap("allot-configs", pairs{"service.policyGroup": "batch"})), "batch.yaml: ")

	must(t, putConfigMap(t, admin, configMap("unrelated", pairs{"queues.yaml": badQueues})))
	_, err := admin.CoreV1().ConfigMaps("default").Create(t.Context(), configMap("allot-configs", pairs{"queues.yaml": badQueues}), dryRun)
	must(t, err)
}

func TestTwoBadConfigMapsCanBeRepairedInTurn(t *testing.T) {
	admin, address := as("admin"), testprocess.FreeAddress(t)
	must(t, putConfigMap(t, admin, configMap("allot-defaults", pairs{"kubernetes.qps": "fast"})))
	must(t, putConfigMap(t, admin, configMap("allot-configs", pairs{"queues.yaml": badQueues})))
	launch(t, address, address).awaitCalls(t)

	must(t, putConfigMap(t, admin, configMap("allot-configs", pairs{"queues.yaml": goodQueues})))
	admin.wantWarning(t, "still unusable: kubernetes.qps")
	must(t, putConfigMap(t, admin, configMap("allot-defaults", nil)))
}

func TestVanishedConfigMapsDoNotWidenTheScope(t *testing.T) {
	admin, web := as("admin"), newNamespace(t, "web", nil)
	good := pairs{"queues.yaml": goodQueues, filtering + "bypassNamespaces": "^web-"}
	must(t, putConfigMap(t, admin, configMap("allot-last-good", good)))
	webhook := start(t, good)
	must(t, putConfigMap(t, admin, configMap("allot-configs", nil)))
	admin.wantWarning(t, "the last good configuration stays in force")

	webhook.Kill()
	webhook.Process = webhook.Again()
	webhook.awaitCalls(t)
	wantPod(t, admin.mustCreate(t, web, newPod(nil, nil)), corev1.DefaultSchedulerName, nil, nil)
}
