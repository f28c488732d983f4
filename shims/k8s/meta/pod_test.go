package meta_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

type pairs = map[string]string

const uid = "0f8fad5b-d9cb-469f-a165-70867728950e"

func pod(labels, annotations pairs) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Namespace: "research", UID: uid, Labels: labels, Annotations: annotations}
}

// wantWarnings checks that there is one warning for each fragment, in order.
func wantWarnings(t *testing.T, got []string, fragments ...string) {
	t.Helper()
	if len(got) != len(fragments) {
		t.Fatalf("warnings %q, want one with each of %q", got, fragments)
	}
	for i, fragment := range fragments {
		if !strings.Contains(got[i], fragment) {
			t.Errorf("warning %q lacks %q", got[i], fragment)
		}
	}
}

func TestApplicationID(t *testing.T) {
	for _, c := range []struct {
		name                string
		labels, annotations pairs
		unique              bool
		want                string
	}{
		{"prefixed label first", pairs{meta.KeyApplicationID: "a", "applicationId": "c"}, pairs{meta.KeyApplicationID: "b"}, false, "a"},
		{"then the annotation", pairs{meta.KeyApplicationID: "", "applicationId": "c"}, pairs{meta.KeyApplicationID: "b\n"}, false, "b"},
		{"then the old label", pairs{"applicationId": "c", "spark-app-selector": "d"}, nil, false, "c"},
		{"then Spark's", pairs{"spark-app-selector": "d"}, nil, true, "d"},
		{"generated", nil, nil, false, "yunikorn-research-autogen"},
		{"generated and unique", nil, nil, true, "research-" + uid},
		{"written by the webhook", pairs{"applicationId": "research-uniqueautogen"}, nil, false, "research-" + uid},
	} {
		if got := meta.ApplicationID(pod(c.labels, c.annotations), c.unique); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestGeneratedIDsAreLabelValues(t *testing.T) {
	for length := 1; length <= validation.DNS1123LabelMaxLength; length++ {
		for _, unique := range []bool{false, true} {
			object := &metav1.ObjectMeta{Namespace: strings.Repeat("n", length), UID: uid}
			for _, id := range []string{meta.GeneratedApplicationID(object.Namespace, unique), meta.ApplicationID(object, unique)} {
				if problems := validation.IsValidLabelValue(id); len(problems) > 0 {
					t.Errorf("%q: %s", id, problems[0])
				}
			}
		}
	}
}

func TestConflictsAreReportedAndTheFirstSourceWins(t *testing.T) {
	object := pod(pairs{"queue": "root.b", "applicationId": "x", "spark-app-selector": "y"}, pairs{meta.KeyQueue: "root.a"})
	if got := meta.Queue(object); got != "root.a" {
		t.Errorf("queue %q, want root.a", got)
	}
	wantWarnings(t, meta.Warnings(object), `label spark-app-selector says "y"`, `label queue says "root.b"`)
}

func TestMisplacedKeysAreReported(t *testing.T) {
	object := pod(pairs{meta.KeyAllowPreemption: "false", meta.KeyTaskGroupName: "w", meta.Prefix + "username": "root"}, nil)
	wantWarnings(t, meta.Warnings(object), "should be an annotation", "must be an annotation", "username is ignored")
	wantWarnings(t, meta.Warnings(pod(nil, pairs{meta.KeyAllowPreemption: "never"})), "neither true nor false")
}

func TestAllowPreemption(t *testing.T) {
	says := func(value string) pairs { return pairs{meta.KeyAllowPreemption: value} }
	for _, c := range []struct {
		name       string
		pod, class *metav1.ObjectMeta
		want       bool
	}{
		{"by default", pod(nil, nil), nil, true},
		{"pod opts out", pod(nil, says("false")), pod(nil, says("true")), false},
		{"pod opts out by label", pod(says("false"), nil), nil, false},
		{"class opts out", pod(nil, says("perhaps")), pod(nil, says("false")), false},
		{"pod overrules its class", pod(nil, says("true")), pod(nil, says("false")), true},
	} {
		if got := meta.AllowPreemption(c.pod, c.class); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestUser(t *testing.T) {
	for text, want := range map[string]struct {
		info meta.UserInfo
		err  string
	}{
		``:                               {info: meta.UserInfo{User: "nobody"}},
		`{"user":"u","groups":["g"]}`:    {info: meta.UserInfo{User: "u", Groups: []string{"g"}}},
		`{"groups":["g"]}`:               {info: meta.UserInfo{User: "nobody", Groups: []string{"g"}}},
		`{"user":"u"`:                    {info: meta.UserInfo{User: "nobody"}, err: "invalid JSON"},
		`{"user":"u","groups":"admins"}`: {info: meta.UserInfo{User: "nobody"}, err: "groups must be a list, not a JSON string"},
	} {
		got, err := meta.User(pod(nil, pairs{meta.KeyUserInfo: text}))
		if diff := cmp.Diff(want.info, got); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
		if (err == nil) != (want.err == "") || err != nil && !strings.Contains(err.Error(), want.err) {
			t.Errorf("%s: error %v, want %q", text, err, want.err)
		}
	}
}

func readEverything(object *metav1.ObjectMeta) bool {
	return meta.ApplicationID(object, false) == "job" && meta.Queue(object) == "root.a" && meta.Warnings(object) == nil &&
		meta.AllowPreemption(object, nil) && !meta.IsPlaceholder(object) && meta.GangTextOf(object) == meta.GangText{}
}

var ordinaryPod = pod(pairs{meta.KeyApplicationID: "job", "applicationId": "job", "queue": "root.a"}, pairs{meta.KeyUserInfo: `{"user":"u"}`})

func TestAnOrdinaryPodCostsNoAllocation(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, func() {
		if !readEverything(ordinaryPod) {
			t.Error("misread")
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkOrdinaryPod(b *testing.B) {
	for b.Loop() {
		readEverything(ordinaryPod)
	}
}

func FuzzUser(f *testing.F) {
	f.Add(`{"user":"u","groups":["g"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, _ := meta.User(pod(nil, pairs{meta.KeyUserInfo: text}))
		again, err := meta.User(pod(nil, pairs{meta.KeyUserInfo: first.Annotation()}))
		if err != nil || first.User == "" || again.Annotation() != first.Annotation() {
			t.Errorf("%+v reads back as %+v, %v", first, again, err)
		}
	})
}
