package settings_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

func parse(t *testing.T, values settings.Values) *settings.Settings {
	t.Helper()
	parsed, err := settings.Parse(values)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

var exceptAdmission = cmpopts.IgnoreFields(settings.Settings{}, "Admission")

func TestDefaults(t *testing.T) {
	want := &settings.Settings{
		Core: map[string]string{}, ClusterID: "mycluster", PolicyGroup: "queues", VolumeBindTimeout: 10 * time.Minute,
		HotRefresh: true, Placeholder: settings.Placeholder{Image: "registry.k8s.io/pause:3.7"},
		InstanceTypeLabel: "node.kubernetes.io/instance-type", QPS: 10_000, Burst: 10_000,
	}
	got := parse(t, settings.Values{"service.clusterId": " ", "log.level": "", "kubernetes.qps": "-1"})
	if diff := cmp.Diff(want, got, exceptAdmission); diff != "" {
		t.Error(diff)
	}
	access := got.Admission
	if access.Process.Selects("kube-system") || !access.Process.Selects("my-kube-system") || !access.Label.Selects("any") ||
		access.BypassAuth || !access.TrustControllers || access.ExternalUsers.Match("anyone") ||
		!access.SystemUsers.Match("system:serviceaccount:kube-system:job-controller") || access.SystemUsers.Match("system:serviceaccount:default:x") {
		t.Errorf("admission settings %+v", access)
	}
}

func TestEverySettingIsRead(t *testing.T) {
	got := parse(t, settings.Values{
		"service.clusterId":                "\ufeffwest\r\n",
		"service.policyGroup":              "batch",
		"batch.yaml":                       "partitions: []",
		"queues.yaml":                      "of another policy group",
		"service.volumeBindTimeout":        "90s",
		"service.disableGangScheduling":    "True",
		"service.enableConfigHotRefresh":   "false",
		"service.placeholderImage":         "example.com/pause",
		"service.placeholderRunAsUser":     "1000",
		"service.placeholderRunAsGroup":    "0",
		"service.placeholderFsGroup":       "2000",
		"service.instanceTypeNodeLabelKey": "example.com/type",
		"service.partitionNodeLabelKey":    "example.com/partition",
		"service.schedulingInterval":       "1s",
		"kubernetes.qps":                   "50",
		"kubernetes.burst":                 "100",
		"log.level":                        "WARN\n",
		"log.shim.bind.level":              "-1",
		"event.ringbufferCapacity":         "10",
		"event.trackingEnabled":            "false",
		"health.checkInterval":             "0s",

		"admissionController.filtering.generateUniqueAppId": "true",
	})
	want := &settings.Settings{
		Queues: "partitions: []", HasQueues: true, ClusterID: "west", PolicyGroup: "batch", VolumeBindTimeout: 90 * time.Second,
		DisableGangs: true, UniqueApplicationIDs: true, QPS: 50, Burst: 100,
		Placeholder:       settings.Placeholder{Image: "example.com/pause", RunAsUser: new(int64(1000)), FSGroup: new(int64(2000))},
		InstanceTypeLabel: "example.com/type", PartitionLabel: "example.com/partition",
		Core: map[string]string{
			"log.level": "WARN", "log.shim.bind.level": "-1", "health.checkInterval": "0s",
			"event.ringbufferCapacity": "10", "event.trackingEnabled": "false",
		},
	}
	if diff := cmp.Diff(want, got, exceptAdmission); diff != "" {
		t.Error(diff)
	}
}

func TestNamespaceLists(t *testing.T) {
	filter := parse(t, settings.Values{
		"admissionController.filtering.processNamespaces": "^spark-, ray,\n^kube-system$,",
		"admissionController.filtering.bypassNamespaces":  "",
	}).Admission.Process
	for name, want := range map[string]bool{"spark-a": true, "my-spark-a": false, "x-ray-y": true, "kube-system": true, "default": false} {
		if filter.Selects(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

var badValues = settings.Values{
	"service.policyGroup":           "a/b",
	"service.volumeBindTimeout":     "0s",
	"service.disableGangScheduling": "yes please",
	"service.placeholderRunAsUser":  "-3",
	"service.partitionNodeLabelKey": "not a key",
	"kubernetes.qps":                "fast",
	"log.core.level":                "loud",
	"event.maxStreams":              "-1",
	"health.checkInterval":          "30",

	"admissionController.filtering.bypassNamespaces": "(",
}

func TestEveryBadValueIsNamed(t *testing.T) {
	got, err := settings.Parse(badValues)
	if err == nil || got != nil {
		t.Fatalf("got %+v, %v", got, err)
	}
	for key := range badValues {
		if strings.Count("\n"+err.Error(), "\n"+key+": ") != 1 {
			t.Errorf("want one line on %s in:\n%v", key, err)
		}
	}
}

func TestSalvageKeepsTheGoodValues(t *testing.T) {
	got := settings.Salvage(configMap("a", badValues, nil), configMap("b", settings.Values{"service.clusterId": "west"}, files{"x.gz": nil}))
	if got.ClusterID != "west" || got.PolicyGroup != "queues" || got.Admission.Process.Selects("kube-system") {
		t.Errorf("got %+v", got)
	}
}

func TestUnknownKeysAreWarnedOf(t *testing.T) {
	want := []string{
		"queue.yaml is ignored: the queues are read from queues.yaml",
		"service.clusterID is ignored: there is no such setting; did you mean service.clusterId?",
		"theme is ignored: there is no such setting",
	}
	if diff := cmp.Diff(want, parse(t, settings.Values{"queue.yaml": "", "service.clusterID": "west", "theme": "dark"}).Warnings); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	for key, value := range badValues {
		f.Add(key, value)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		got, err := settings.Parse(settings.Values{key: value})
		if err != nil && !strings.HasPrefix(err.Error(), key+": ") {
			t.Errorf("the error %q does not name %q", err, key)
		}
		if err == nil && (got.QPS <= 0 || got.Burst <= 0 || got.VolumeBindTimeout <= 0) {
			t.Errorf("accepted %+v", got)
		}
	})
}
