package meta_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/meta"
)

func TestNamespaceAnnotations(t *testing.T) {
	for name, c := range map[string]struct {
		annotations pairs
		want        meta.Namespace
		warnings    []string
	}{
		"none": {},
		"all": {
			annotations: pairs{
				meta.KeyNamespaceQuota:      `{"cpu":"12","memory":"48Gi","nvidia.com/gpu":0}` + "\n",
				meta.KeyNamespaceGuaranteed: `{"cpu":2}`,
				meta.KeyNamespaceMaxApps:    " 5",
				meta.KeyParentQueue:         "root.teams",
			},
			want: meta.Namespace{
				ParentQueue: "root.teams", MaxApplications: 5,
				Quota: resources("cpu", "12", "memory", "48Gi", "nvidia.com/gpu", "0"), Guaranteed: resources("cpu", "2"),
			},
		},
		"the deprecated pair": {
			annotations: pairs{meta.KeyNamespaceMaxCPU: "500m", meta.KeyNamespaceMaxMemory: "1Gi"},
			want:        meta.Namespace{Quota: resources("cpu", "500m", "memory", "1Gi")},
		},
		"a bad quota still hides the deprecated pair": {
			annotations: pairs{meta.KeyNamespaceQuota: `{"cpu":"1","memory":"lots"}`, meta.KeyNamespaceMaxCPU: "4"},
			warnings:    []string{`memory: "lots" is not a quantity`, "namespace.quota is set"},
		},
		"vcore is in thousandths": {
			annotations: pairs{meta.KeyNamespaceQuota: `{"vcore":"12000"}`},
			want:        meta.Namespace{Quota: resources("cpu", "12")},
			warnings:    []string{"this is cpu 12;"},
		},
		"nonsense": {
			annotations: pairs{meta.KeyNamespaceQuota: `{"cpu":"0"}`, meta.KeyNamespaceGuaranteed: "cpu=1", meta.KeyNamespaceMaxApps: "-1"},
			warnings:    []string{"are zero", "invalid JSON", "not a number"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := meta.ParseNamespace(&metav1.ObjectMeta{Annotations: c.annotations})
			wantWarnings(t, got.Warnings, c.warnings...)
			got.Warnings = nil
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTags(t *testing.T) {
	member := &corev1.Pod{
		ObjectMeta: *pod(pairs{"team": "x"}, nil),
		Spec:       corev1.PodSpec{ImagePullSecrets: []corev1.LocalObjectReference{{Name: "a"}, {Name: "b"}}},
	}
	want := pairs{"namespace": "research", "namespace.parentqueue": "teams", "namespace.resourcemaxapps": "3", "imagePullSecrets": "a,b"}
	if diff := cmp.Diff(want, meta.Tags(member, meta.Namespace{ParentQueue: "teams", MaxApplications: 3})); diff != "" {
		t.Error(diff)
	}
}

func FuzzNamespaceQuota(f *testing.F) {
	f.Add(`{"cpu":"12","memory":"48Gi"}`, "500m")
	f.Add("", "9E")
	f.Fuzz(func(t *testing.T, quota, cpu string) {
		object := &metav1.ObjectMeta{Annotations: pairs{meta.KeyNamespaceQuota: quota, meta.KeyNamespaceMaxCPU: cpu}}
		wantCountable(t, meta.ParseNamespace(object).Quota)
	})
}
