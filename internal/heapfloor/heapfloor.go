// Package heapfloor keeps the garbage collector away from a small heap.
//
// By default it runs each time that the heap has doubled. A burst of pods into a small heap
// is then marked several times over, though nearly all of it stays live.
package heapfloor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// floor is the heap size below which nothing is collected.
	floor = 96 << 20
	// runtimeFloor is the runtime's own, at a GOGC of 100. It grows in proportion to GOGC.
	runtimeFloor = 4 << 20
)

// Keep applies the floor from now on, unless the environment sets GOGC. GOMEMLIMIT overrules it.
func Keep() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

// adjust sets the pace of the next collection, and has itself called after that.
func adjust(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	live := max(1, int64(samples[0].Value.Uint64()))
	debug.SetGCPercent(int(min(max(100, 100*(floor-live)/live), 100*floor/runtimeFloor)))
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}
