package heapfloor

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheGoalIsTheFloorOrTwiceWhatIsLive(t *testing.T) {
	t.Setenv("GOGC", "")
	Keep()
	for _, c := range []struct{ live, goal uint64 }{{floor / 4, floor}, {floor, 2 * floor}, {0, floor}} {
		data := make([]byte, c.live)
		goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		// The pace is set on another goroutine, some time after a collection.
		for deadline := time.Now().Add(time.Minute); ; runtime.Gosched() {
			runtime.GC()
			metrics.Read(goal)
			if got := goal[0].Value.Uint64(); got > c.goal*9/10 && got < c.goal*13/10 {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("with %d bytes live the goal is %d, and should be about %d", c.live, got, c.goal)
			}
		}
		runtime.KeepAlive(data)
	}
}
