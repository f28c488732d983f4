package bench

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showProgress draws a bar of the scheduled pods on a terminal, and elsewhere writes a line now and then.
func (t *Trial) showProgress(ctx context.Context, title string) {
	out := t.bench.progress
	fmt.Fprintln(out, title)
	interval, show := 5*time.Second, func(_ int, counts string) { fmt.Fprintln(out, " ", counts) }
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar := progressbar.NewOptions(101, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(15),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
		defer func() { _ = bar.Clear() }()
		interval, show = 200*time.Millisecond, func(percent int, counts string) { bar.Describe(counts); _ = bar.Set(percent) }
	}
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		t.mu.Lock()
		n, total := t.reached, max(1, len(t.pods))
		t.mu.Unlock()
		show(100*n[Scheduled]/total, fmt.Sprintf("%d created, %d scheduled, %d ready, %d deleted", n[Created], n[Scheduled], n[Ready], n[Gone]))
	}
}
