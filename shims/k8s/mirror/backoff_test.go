package mirror

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyWhatAPodCannotCauseCountsAgainstItsNode(t *testing.T) {
	for _, c := range []struct {
		reason, message string
		want            bool
	}{
		{"OutOfcpu", "", true},
		{"Evicted", "Pod was rejected: The node had condition: [DiskPressure]. ", true},
		{"Evicted", `Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". `, false},
		{"DeadlineExceeded", "", false},
	} {
		if got := blamesNode(&corev1.PodStatus{Reason: c.reason, Message: c.message}); got != c.want {
			t.Errorf("%s, %q: got %t, want %t", c.reason, c.message, got, c.want)
		}
	}
}
