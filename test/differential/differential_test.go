package differential

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/shims/k8s/translate"
)

// verdict is where a scheduler would let a pod go, and why not elsewhere.
type verdict struct {
	nodes []string // Sorted.
	why   string
}

// refusals are kube-scheduler's words for each of its filters. All must come up, or the
// random clusters would be too kind to prove anything.
var refusals = []string{
	"Insufficient cpu", "Insufficient memory", "Insufficient " + string(gpu), "Too many pods",
	"were unschedulable", "untolerated taint", "didn't match Pod's node affinity/selector", "didn't have free ports",
	"didn't match pod affinity rules", "didn't match pod anti-affinity rules", "didn't satisfy existing pods anti-affinity rules",
	"didn't match pod topology spread constraints", "(missing required label)",
	"didn't match PersistentVolume's node affinity", "had no available volume zone", "didn't find available persistent volumes to bind",
	"did not have enough free storage", "exceed max volume count", "ReadWriteOncePod", "had no available disk",
	"unbound immediate PersistentVolumeClaims", "not found", "is being deleted", "waiting for ephemeral volume controller",
}

func TestAllotAndKubeSchedulerAgreeOnWherePodsMayGo(t *testing.T) {
	var first, last uint64
	seeds := cmp.Or(os.Getenv("ALLOT_DIFFERENTIAL_SEEDS"), "1-3")
	if _, err := fmt.Sscanf(seeds, "%d-%d", &first, &last); err != nil {
		t.Fatalf("ALLOT_DIFFERENTIAL_SEEDS is %q, not FIRST-LAST: %v", seeds, err)
	}
	cp, err := controlplane.Start(t.Context(), controlplane.Options{
		APIServerArgs: []string{"--disable-admission-plugins=StorageObjectInUseProtection"}, // No controller lifts its finalizers.
	})
	must(t, err)
	defer cp.Stop()
	rest.SetDefaultWarningHandler(rest.NoWarnings{}) // Many probes are odd on purpose.
	prepare(t, cp.Client)

	var ran uint64
	var pairs, allowed int
	unseen := slices.Clone(refusals)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ran++
			w := newWorld(seed)
			w.create(t, cp.Client)
			reference := askKubeScheduler(t, cp, w.probes)
			allot := startAllot(t, cp.Client)
			for _, probe := range w.probes {
				want, got := reference[probe.Name], allot.ask(t, probe)
				want.nodes = w.withoutCordoned(probe, want.nodes)
				if !slices.Equal(want.nodes, got.nodes) {
					t.Errorf("%s\nkube-scheduler: %v\n  %s\nAllot: %v\n  %s\n%s", probe.Name, want.nodes, want.why, got.nodes, got.why, describe(probe))
					t.Log(allot.disputed(want, got))
				}
				pairs, allowed = pairs+len(w.nodes), allowed+len(want.nodes)
				unseen = slices.DeleteFunc(unseen, func(refusal string) bool { return strings.Contains(want.why, refusal) })
			}
		})
	}
	t.Logf("compared %d pairs of pod and node, of which %d are allowed", pairs, allowed)
	if ran >= 3 && (len(unseen) > 0 || allowed < pairs/10) {
		t.Errorf("the random clusters allow too little, or never led to %q", unseen)
	}
}

// withoutCordoned applies the one deliberate difference. kube-scheduler uses a cordoned node
// for any pod that tolerates the cordon. Allot, like YuniKorn, does not, but for DaemonSets.
func (w *world) withoutCordoned(pod *corev1.Pod, nodes []string) []string {
	for _, node := range w.nodes {
		if node.Spec.Unschedulable && translate.RequiredNode(pod) != node.Name {
			nodes = slices.DeleteFunc(nodes, func(name string) bool { return name == node.Name })
		}
	}
	return nodes
}

func describe(pod *corev1.Pod) string {
	text, err := yaml.Marshal(pod.Spec)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("namespace %s, labels %v\n%s", pod.Namespace, pod.Labels, text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
