package pace

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// writesInTenSeconds has workers write as fast as the pacer lets them, each write taking
// a millisecond, and counts the writes by lane.
func writesInTenSeconds(t *testing.T, p *Pacer, workers map[Lane]int) (binds, urgent, background int64) {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Second, cancel)
	var counts [3]atomic.Int64
	var running sync.WaitGroup
	for lane, n := range workers {
		for range n {
			running.Go(func() {
				for p.Wait(ctx, lane) == nil {
					counts[lane].Add(1)
					time.Sleep(time.Millisecond)
				}
			})
		}
	}
	running.Wait()
	return counts[Binds].Load(), counts[Urgent].Load(), counts[Background].Load()
}

func TestUrgentWritesKeepTheirShareOfALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		p.Limit(20, 1)
		binds, urgent, _ := writesInTenSeconds(t, p, map[Lane]int{Binds: 32, Urgent: 1})
		if urgent < 49 || binds < 140 {
			t.Errorf("of 200 writes, %d were urgent and %d were binds; want 50 and 150", urgent, binds)
		}
	})
}

func TestBackgroundWritesTrickleDuringABurstAndFollowIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		p.AddBacklog(100)
		if _, _, n := writesInTenSeconds(t, p, map[Lane]int{Background: 1}); n < 35 || n > 40 {
			t.Errorf("%d background writes during the burst, want about 40", n)
		}
		p.AddBacklog(-100)
		if _, _, n := writesInTenSeconds(t, p, map[Lane]int{Background: 1}); n < 9000 {
			t.Errorf("%d background writes after the burst, want nearly 10,000", n)
		}
	})
}

func TestBackgroundWritesYieldToAFastStreamOfBindsWithoutABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, _, n := writesInTenSeconds(t, New(), map[Lane]int{Binds: 1, Background: 1}); n > 150 {
			t.Errorf("%d background writes beside 1,000 binds a second, want a trickle", n)
		}
	})
}
