package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAStallIsExplainedAtWhateverStageIsAwaited(t *testing.T) {
	for _, c := range []struct {
		reached, awaited Stage
		trouble, want    string
	}{
		{Created, Created, "", "check that the scheduler allot is running"},
		{Scheduled, Scheduled, "", "<nil>"},
		{Initialized, Ready, "ImagePullBackOff", "did not reach Ready: none has moved for 10s; p: ImagePullBackOff"},
		{Ready, Gone, "", "did not reach Gone: none has moved for 10s; p gives no reason, so check the kubelet of n"},
	} {
		pod := &Pod{Name: "p", Node: "n", Trouble: c.trouble}
		trial := &Trial{scheduler: "allot", pods: []*Pod{pod}}
		trial.reach(pod, Created, c.reached)
		if err := trial.until(t.Context(), c.awaited, time.Minute, func() bool { return true }); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(trial.stalled()); !strings.Contains(got, c.want) {
			t.Errorf("at %v, awaiting %v: got %q, want %q", c.reached, c.awaited, got, c.want)
		}
	}
}
