package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/allot-scheduler/allot/internal/progress"
)

// stallTime is how long no pod may move before the progress says what the first waits for.
const stallTime = 10 * time.Second

// showProgress reports on the scheduled pods until ctx ends.
func (t *Trial) showProgress(ctx context.Context, title string) {
	fmt.Fprintln(t.bench.progress, title)
	var before [stages]int
	moved, told := time.Now(), false
	progress.Show(ctx, t.bench.progress, func() progress.Report {
		t.mu.Lock()
		n, total := t.reached, len(t.pods)
		t.mu.Unlock()
		report := progress.Report{
			Done: n[Scheduled], Total: total,
			Counts: fmt.Sprintf("  %d created, %d scheduled, %d ready, %d deleted", n[Created], n[Scheduled], n[Ready], n[Gone]),
		}
		if n != before {
			before, moved, told = n, time.Now(), false
		}
		if !told && time.Since(moved) >= stallTime {
			if why := t.stalled(); why != nil {
				told, report.News = true, fmt.Sprint("  ", why)
			}
		}
		return report
	})
}

// stalled says what the pods wait for when none moves, or is nil if the trial waits for none.
func (t *Trial) stalled() error {
	t.mu.Lock()
	stage := max(t.awaited, Scheduled)
	t.mu.Unlock()
	return t.lateFor(stage, fmt.Errorf("none has moved for %v", stallTime))
}
