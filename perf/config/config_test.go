package config

import (
	"os"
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
		return "scenarios: {throughput: {cases: [{requestConfigs: [\n " + request + "]}]}}"
	}
	for text, want := range map[string]string{
		"common:\n  queue: a\n queue: b":                                             "line 2: not valid YAML",
		"common:\n\tqueue: a":                                                        "line 2: not valid YAML: the line is indented with a tab",
		"common:\n  maxwait: 5":                                                      `line 2: unknown key "maxwait" in common`,
		"common:\n  maxwaitseconds: soon":                                            `line 2: maxwaitseconds must be a whole number, not "soon"`,
		"common:\n  maxwaitseconds: 1.5":                                             "line 2: maxwaitseconds must be a whole number",
		"common:\n  maxwaitseconds: 0":                                               "line 2: maxwaitseconds is 0",
		"common:\n  nodeselector: 'a in'":                                            "line 2: nodeselector",
		"common:\n  nodeselector: {a: b}":                                            "line 2: nodeselector must be a single value",
		"common:\n  queue: a b":                                                      `line 2: the queue "a b"`,
		"common:\n  queue: a\n  queue: b":                                            `line 3: mapping key "queue" already defined`,
		"common:\n  Queue: a\n  queue: b":                                            "line 3: the key queue is there twice",
		"common: {}\n---\nscenarios: {}":                                             "line 2: a second YAML document",
		"common:\n  podspec:\n    containers:\n      - name: a\n        imag: b":     `line 5: unknown key "imag" in an item of containers`,
		"common:\n  podspec:\n    tolerations:\n      key: a":                        "line 3: tolerations must be a list",
		pods("{repeat: 2}"):                                                          "line 2: each of requestConfigs needs",
		pods("{numPods: 9999999}"):                                                   "line 2: numPods is 9999999",
		pods("{numPods: 5000, repeat: 5000}"):                                        "line 1: the case has 25000000 pods",
		pods("{numPods: 1, requestResources: {memory: 5GB}}"):                        `line 2: memory must be a quantity such as 100m, 2 or 64Mi, not "5GB"`,
		"scenarios: {e2e_perf: {schedulerNames: [a,\n ../x]}}":                       `line 2: "../x" is not a valid scheduler name`,
		"scenarios: {e2e_perf: {schedulerNames: [a,\n a]}}":                          "line 2: the scheduler a is listed twice",
		"scenarios: {node_fairness: {cases: [{\n allocatePercentage: 120}]}}":        "line 2: allocatePercentage is 120",
		"scenarios: {queue_fairness: {cases: [{queues: [{name: a},\n {name: a}]}]}}": "line 2: the queue a is listed twice",
	} {
		if _, err := Parse([]byte(text), Choice{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestALocalRunIsRefusedOnlyTheSchedulersThatItWouldNeed(t *testing.T) {
	mustParse(t, "common: {schedulername: yunikorn}\nscenarios: {e2e_perf: {cases: [{schedulerName: allot, requestConfigs: [{numPods: 1}]}]}}", Choice{Local: true})
	if _, err := Parse([]byte(perfTools), Choice{Local: true}); err == nil || !strings.HasPrefix(err.Error(), "line 4: --local cannot run the scheduler yunikorn") {
		t.Errorf("got %v", err)
	}
}

func TestAFileMayUseAllOfYAML(t *testing.T) {
	t.Setenv("HOME", "/home/ana")
	c := mustParse(t, `
common:
  outputrootpath: ~/results
  podspec:
    securityContext:
    containers: [{name: 1, env: [{name: DEBUG, value: true}], readinessProbe: {tcpSocket: {port: 80}}}]
scenarios:
  node_fairness:
  throughput:
    cases:
      - requestConfigs:
          - &small {numPods: "5", requestResources: {cpu: 1.5}}
          - {<<: *small, numPods: 7}
`, Choice{})
	container, groups := c.Common.PodSpec.Containers[0], c.Scenarios.Throughput.Cases[0].RequestConfigs
	for what, holds := range map[string]bool{
		"path":      c.Common.OutputRootPath == "/home/ana/results",
		"container": container.Name == "1" && container.Env[0].Value == "true" && container.ReadinessProbe.TCPSocket.Port.IntVal == 80,
		"empty key": c.Common.PodSpec.SecurityContext == nil && len(c.Scenarios.NodeFairness.Cases) == 1 && c.Scenarios.E2E == nil,
		"merge":     groups[0].NumPods == 5 && groups[1].NumPods == 7 && groups[1].RequestResources.Cpu().MilliValue() == 1500,
	} {
		if !holds {
			t.Errorf("misread the %s: %+v", what, c)
		}
	}
}

func TestThePublishedSettingIsAValidFile(t *testing.T) {
	text, err := os.ReadFile("../../examples/perf/published.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range mustParse(t, string(text), Choice{Local: true}).Scenarios.Throughput.Cases {
		if r := c.RequestConfigs[0]; r.NumPods*r.Repeat != 50_000 {
			t.Errorf("got %+v", c)
		}
	}
}
