package bench

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// stallTime is how long no pod may move before the progress says what the first waits for.
const stallTime = 10 * time.Second

// showProgress draws a bar of the scheduled pods on a terminal, and elsewhere writes a line now and then.
func (t *Trial) showProgress(ctx context.Context, title string) {
	out := t.bench.progress
	fmt.Fprintln(out, title)
	interval, show, clearLine := 5*time.Second, func(_ int, counts string) { fmt.Fprintln(out, " ", counts) }, func() {}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar := progressbar.NewOptions(101, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(15),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
		interval, clearLine = 200*time.Millisecond, func() { _ = bar.Clear() }
		show = func(percent int, counts string) { bar.Describe(counts); _ = bar.Set(percent) }
	}
	defer clearLine()
	var before [stages]int
	moved, told := time.Now(), false
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		t.mu.Lock()
		n, total := t.reached, max(1, len(t.pods))
		t.mu.Unlock()
		if n != before {
			before, moved, told = n, time.Now(), false
		}
		if !told && time.Since(moved) >= stallTime {
			if why := t.stalled(); why != nil {
				told = true
				clearLine()
				fmt.Fprintln(out, " ", why)
			}
		}
		show(100*n[Scheduled]/total, fmt.Sprintf("%d created, %d scheduled, %d ready, %d deleted", n[Created], n[Scheduled], n[Ready], n[Gone]))
	}
}

// stalled says what the pods wait for when none moves, or is nil if the trial waits for none.
func (t *Trial) stalled() error {
	t.mu.Lock()
	stage := max(t.awaited, Scheduled)
	t.mu.Unlock()
	return t.lateFor(stage, fmt.Errorf("none has moved for %v", stallTime))
}
