package mock

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 5 * time.Second
)

// ShowProgress reports on the run until ctx ends: on a terminal as a bar of the pods
// that no longer wait, and elsewhere as a line now and then.
func (s *Simulation) ShowProgress(ctx context.Context, out io.Writer) {
	if file, isFile := out.(*os.File); !isFile || !term.IsTerminal(int(file.Fd())) {
		s.watch(ctx, lineInterval, func(c Counts) { _, _ = fmt.Fprintln(out, c) })
		return
	}
	const full = 100
	bar := progressbar.NewOptions(full+1, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(15),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	// Progress is a courtesy, so a terminal that cannot be written to is no reason to stop.
	defer func() { _ = bar.Clear() }()
	s.watch(ctx, barInterval, func(c Counts) {
		bar.Describe(Counts{Placed: c.Placed, Running: c.Running, Waiting: c.Waiting}.String())
		_ = bar.Set(full * (c.Submitted - c.Waiting) / max(1, c.Submitted))
	})
}

func (s *Simulation) watch(ctx context.Context, interval time.Duration, show func(Counts)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			show(s.Counts())
		case <-ctx.Done():
			return
		}
	}
}
