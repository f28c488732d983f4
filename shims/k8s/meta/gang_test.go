package meta_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

func resources(namesAndAmounts ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(namesAndAmounts); i += 2 {
		list[corev1.ResourceName(namesAndAmounts[i])] = resource.MustParse(namesAndAmounts[i+1])
	}
	return list
}

const rayGroups = "\ufeff" + `[
  {"name": "head", "MinMember": "1", "minResource": {"cpu": 0.5, "memory": " 2Gi"}, "nodeSelector": {}, "tolerations": []},
  {"name": "workers", "minMember": 0.0, "minResource": {}, "labels": {"role": "worker"}, "maxMember": 9,
   "tolerations": [{"key": "gpu", "operator": "Exists"}], "affinity": null}
]`

func TestTaskGroupsAsOperatorsWriteThem(t *testing.T) {
	gang, err := meta.GangText{TaskGroups: rayGroups}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	want := []meta.TaskGroup{
		{Name: "head", MinMember: 1, MinResource: resources("cpu", "500m", "memory", "2Gi"), NodeSelector: pairs{}, Tolerations: []corev1.Toleration{}},
		{Name: "workers", MinResource: resources(), Labels: pairs{"role": "worker"}, Tolerations: []corev1.Toleration{{Key: "gpu", Operator: "Exists"}}},
	}
	if diff := cmp.Diff(want, gang.Groups); diff != "" {
		t.Error(diff)
	}
	wantWarnings(t, gang.Warnings, `group "workers": the unknown key "maxMember"`)

	member := gang.Groups[1].Pod("research")
	member.Labels["role"] = "changed"
	if member.Namespace != "research" || len(member.Spec.Tolerations) != 1 || gang.Groups[1].Labels["role"] != "worker" {
		t.Errorf("member %+v of group %+v", member, gang.Groups[1])
	}
}

func group(fields string) string { return `[{"name":"w",` + fields + `}]` }

var malformedGroups = map[string]string{
	`[{"name":"w",}]`:                     "invalid JSON at byte 14",
	`{"name":"w"}`:                        "must be a list, not a JSON object",
	`["w"]`:                               "group 1: must be an object",
	`[{"minMember":1,"minResource":{}}]`:  "group 1: name is missing",
	group(`"minResource":{}`):             `group "w": minMember is missing`,
	group(`"minMember":2`):                "minResource is missing",
	group(`"minMembers":2`):               `minMember is missing; the unknown key "minMembers"`,
	group(`"minMember":2.5`):              `group "w": minMember must be a whole number`,
	group(`"minMember":4294967296`):       "minMember must be a whole number",
	group(`"minMember":-1`):               "from 0 to 2147483647, not -1",
	group(`"minMember":1,"labels":["a"]`): `group "w": labels must be an object`,

	group(`"minMember":1,"minResource":{"memory":"2GB"}`):          `memory: "2GB" is not a quantity`,
	group(`"minMember":1,"minResource":{"cpu":"-1"}`):              "is negative",
	group(`"minMember":1,"minResource":{"cpu":"1e-999999999"}`):    "is out of range",
	group(`"minMember":1,"minResource":{"cpu":"10P"}`):             "is out of range",
	group(`"minMember":1,"minResource":{"a b":1}`):                 "is not a resource name",
	group(`"minMember":1,"minResource":{"pods":1}`):                "may not name pods",
	group(`"minMember":1,"minResource":{"cpu":1,"vcore":1}`):       "the same resource",
	group(`"minMember":2000000000,"minResource":{"memory":"8Gi"}`): "total of memory is out of range",

	`[{"name":"w","minMember":1,"minResource":{}},{"name":"w","minMember":1,"minResource":{}}]`: "the same name",
}

func TestAMalformedGangNamesTheCauseAndKeepsItsStyle(t *testing.T) {
	for text, want := range malformedGroups {
		gang, err := meta.GangText{TaskGroups: text, Parameters: "gangSchedulingStyle=Hard"}.Parse()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", text, err, want)
		}
		if !gang.Hard || gang.Groups != nil {
			t.Errorf("%s: got %+v", text, gang)
		}
	}
}

func TestPolicyParameters(t *testing.T) {
	for text, want := range map[string]struct {
		hard     bool
		timeout  uint32
		warnings []string
	}{
		"": {},
		"placeholderTimeoutInSeconds=60 gangSchedulingStyle=Hard":         {hard: true, timeout: 60},
		"placeholderTimeoutInSeconds = 60,\r\ngangSchedulingStyle=Soft\n": {timeout: 60},
		"gangSchedulingStyle=hard":                                        {hard: true, warnings: []string{`"hard" is read as Hard`}},
		"gangSchedulingStyle=Strict":                                      {warnings: []string{`"Strict" is read as Soft`}},
		"placeholderTimeoutSeconds=30":                                    {timeout: 30, warnings: []string{"is read as placeholderTimeoutInSeconds"}},
		"placeholderTimeoutInSeconds=-5":                                  {warnings: []string{"the default applies"}},
		"placeholderTimeoutInSeconds=5m":                                  {warnings: []string{"the default applies"}},
		"retries=3":                                                       {warnings: []string{`"retries" is ignored`}},
	} {
		t.Run(text, func(t *testing.T) {
			gang, err := meta.GangText{Parameters: text}.Parse()
			if err != nil || gang.Hard != want.hard || gang.TimeoutSeconds != want.timeout {
				t.Errorf("got %+v, %v; want %+v", gang, err, want)
			}
			wantWarnings(t, gang.Warnings, want.warnings...)
		})
	}
}

func FuzzGang(f *testing.F) {
	f.Add(rayGroups, "placeholderTimeoutInSeconds=60 gangSchedulingStyle=Hard")
	for text := range malformedGroups {
		f.Add(text, "")
	}
	f.Fuzz(func(t *testing.T, groups, parameters string) {
		gang, err := meta.GangText{TaskGroups: groups, Parameters: parameters}.Parse()
		if err != nil && gang.Groups != nil {
			t.Errorf("groups with the error %v", err)
		}
		for _, group := range gang.Groups {
			if group.Name == "" || group.MinMember < 0 {
				t.Errorf("accepted %+v", group)
			}
			wantCountable(t, group.MinResource)
		}
	})
}

func wantCountable(t *testing.T, list corev1.ResourceList) {
	t.Helper()
	for name, amount := range list {
		if amount.Value() < 0 || name == corev1.ResourceCPU && amount.MilliValue() < 0 {
			t.Errorf("accepted %s of %s", &amount, name)
		}
	}
}
