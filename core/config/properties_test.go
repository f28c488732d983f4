package config

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestPropertiesReachChildren(t *testing.T) {
	type own = map[string]string
	parent := DefaultProperties().Child(own{
		"application.sort.policy": "fair", "application.sort.priority": "Disabled", "priority.policy": "FENCE",
		"priority.offset": "-7", "preemption.policy": "fence", "preemption.delay": "5s", "quota.preemption.delay": "1m", "team": "ml",
	})
	inherited := Properties{ApplicationSort: "fair", PreemptionDelay: 5 * time.Second, QuotaPreemptionDelay: time.Minute}
	fenced := inherited
	fenced.PriorityFence, fenced.PriorityOffset, fenced.PreemptionFence = true, -7, true
	disabled := inherited
	disabled.PreemptionDisabled = true
	for name, c := range map[string]struct{ got, want Properties }{
		"own values":                   {parent, fenced},
		"fences and offsets stay put":  {parent.Child(nil), inherited},
		"disabled reaches descendants": {parent.Child(own{"preemption.policy": "disabled"}).Child(nil).Child(nil), disabled},
		"own and bad values beat inherited ones": {
			parent.Child(own{
				"application.sort.policy": "stateaware", "application.sort.priority": "enabled", "priority.offset": "9999999999",
				"preemption.delay": "-1s", "quota.preemption.delay": "0",
			}),
			Properties{ApplicationSort: "fifo", PriorityFirst: true, PreemptionDelay: 30 * time.Second},
		},
	} {
		if diff := cmp.Diff(c.want, c.got, cmpopts.IgnoreFields(Properties{}, "Shown")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	shown := parent.Child(nil).Shown
	if shown["team"] != "ml" || shown["priority.offset"] != "0" || shown["priority.policy"] != "default" || parent.Shown["priority.offset"] != "-7" {
		t.Errorf("the child shows %v, and the parent %v", shown, parent.Shown)
	}
}
