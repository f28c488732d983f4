package config

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// perfTools has every key of perf-tools' format, spelt as that tool wants it.
const perfTools = `
common:
  kubeconfigfile: $CLUSTER_DIR/config
  schedulername: yunikorn
  maxwaitseconds: 90
  queue: root.bench
  namespace: default
  outputrootpath: /var/results
  nodeselector: 'pool=bench'
  podtemplatespec:
    objectmeta:
      annotations: {team: platform}
  podspec:
    hostnetwork: true
    nodeselector: {pool: bench}
    containers:
      - {name: idle, image: busybox, command: [sleep, "600"], imagepullpolicy: Never}
    tolerations:
      - {key: pool, operator: Equal, value: bench, effect: NoSchedule}
scenarios:
  throughput:
    schedulerNames: [yunikorn, default-scheduler]
    showNumOfLastTasks: 0
    cleanUpDelayMs: 250
    cases:
      - description: first
        requestConfigs:
          - {numPods: 20, repeat: 3, priorityClass: low, requestResources: {cpu: 0.5, memory: 64Mi}, limitResources: {cpu: 1}}
  e2e_perf:
    showNumOfLastTasks: 2
    cases:
      - {schedulerName: other, requestConfigs: [{numPods: 4}]}
  node_fairness:
    cases:
      - {numPodsPerNode: 3, allocatePercentage: 60, resourceName: memory}
`

func mustParse(t *testing.T, text string, choice Choice) *Config {
	t.Helper()
	c, err := Parse([]byte(text), choice)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAPerfToolsFileIsReadAsItIs(t *testing.T) {
	t.Setenv("CLUSTER_DIR", "/clusters")
	for name, text := range map[string]string{"clean": perfTools, "from Windows": "\ufeff" + strings.ReplaceAll(perfTools, "\n", "\r\n")} {
		c := mustParse(t, text, Choice{})
		spec, s := c.Common.PodSpec, c.Scenarios
		request := s.Throughput.Cases[0].RequestConfigs[0]
		for what, holds := range map[string]bool{
			"kubeconfig":  c.Common.KubeconfigFile == "/clusters/config",
			"annotations": c.Common.PodTemplateSpec.ObjectMeta.Annotations["team"] == "platform",
			"pod spec":    spec.HostNetwork && spec.NodeSelector["pool"] == "bench" && spec.Containers[0].ImagePullPolicy == corev1.PullNever && spec.Tolerations[0].Value == "bench",
			"request":     request.NumPods == 20 && request.Repeat == 3 && new(request.RequestResources["cpu"]).MilliValue() == 500,
			"schedulers":  len(s.Throughput.SchedulerNames) == 2 && slices.Equal(s.NodeFairness.SchedulerNames, []string{"yunikorn"}) && s.E2E.Cases[0].SchedulerName == "other",
			"scenarios":   s.QueueFairness == nil && s.NodeFairness.Cases[0].ResourceName == corev1.ResourceMemory,
		} {
			if !holds {
				t.Errorf("%s: misread the %s: %+v", name, what, c)
			}
		}
	}
}

func TestWithoutAFileEveryScenarioComparesTheTwoSchedulers(t *testing.T) {
	s := mustParse(t, "", Choice{}).Scenarios
	for _, names := range [][]string{s.Throughput.SchedulerNames, s.NodeFairness.SchedulerNames, s.E2E.SchedulerNames, s.QueueFairness.SchedulerNames} {
		if !slices.Equal(names, []string{"allot", "default-scheduler"}) {
			t.Errorf("got %v", names)
		}
	}
}

func TestTheCommandLineOverridesTheFile(t *testing.T) {
	s := mustParse(t, perfTools, Choice{Scenarios: []Scenario{E2E, QueueFairness}, Schedulers: []string{"mine"}}).Scenarios
	if s.Throughput != nil || s.NodeFairness != nil || len(s.QueueFairness.Cases) != 1 {
		t.Errorf("got the scenarios %+v", s)
	}
	if !slices.Equal(s.E2E.SchedulerNames, []string{"mine"}) || s.E2E.Cases[0].SchedulerName != "" {
		t.Errorf("got %+v", s.E2E)
	}
}

func TestScenarioNames(t *testing.T) {
	for name, want := range map[string]Scenario{"e2e_perf": E2E, "e2e": E2E, "node_fairness": NodeFairness, "Throughput": Throughput, "speed": ""} {
		if got, err := ParseScenario(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	pods := func(request string) string {
		return "scenarios: {throughput: {cases: [{requestConfigs: [" + request + "]}]}}"
	}
	for text, want := range map[string]string{
		"common:\n  queue: a\n queue: b":                                           "line 2",
		"common: {maxwait: 5}":                                                     `unknown field "maxwait"`,
		"common: {maxwaitseconds: soon}":                                           "MaxWaitSeconds",
		"common: {maxwaitseconds: -1}":                                             "common: maxwaitseconds is -1",
		"common: {nodeselector: 'a in'}":                                           "nodeselector",
		"common: {queue: a b}":                                                     `queue "a b"`,
		pods("{repeat: 2}"):                                                        "throughput, case 0: each of requestConfigs needs",
		pods("{numPods: 9999999}"):                                                 "numPods is 9999999",
		pods("{numPods: 1, requestResources: {memory: 5GB}}"):                      `"5GB"`,
		"scenarios: {e2e_perf: {schedulerNames: [../x]}}":                          "not a valid scheduler name",
		"scenarios: {node_fairness: {cases: [{allocatePercentage: 120}]}}":         "allocatePercentage is 120",
		"scenarios: {queue_fairness: {cases: [{queues: [{name: a}, {name: a}]}]}}": "listed twice",
	} {
		if _, err := Parse([]byte(text), Choice{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
