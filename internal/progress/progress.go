// Package progress shows how far a run has come: on a terminal as a bar, and elsewhere as a line now and then.
package progress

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
	barInterval  = 200 * time.Millisecond
	lineInterval = 5 * time.Second
)

// Report is the state of a run.
type Report struct {
	Done, Total int
	// Counts says it in a few words.
	Counts string
	// News, unless it is empty, gets a line that stays.
	News string
}

// Show reports on a run until ctx ends. It is a courtesy, so a failure to write is no reason to stop.
func Show(ctx context.Context, out io.Writer, report func() Report) {
	interval, erase, draw := lineInterval, func() {}, func(r Report) { fmt.Fprintln(out, r.Counts) }
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		// The bar is one longer than it gets, since a full one ends its line.
		const full = 100
		bar := progressbar.NewOptions(full+1, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(15),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
		interval, erase = barInterval, func() { _ = bar.Clear() }
		draw = func(r Report) {
			bar.Describe(r.Counts)
			_ = bar.Set(full * r.Done / max(1, r.Total))
		}
	}
	defer erase()
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		r := report()
		if r.News != "" {
			erase()
			fmt.Fprintln(out, r.News)
		}
		draw(r)
	}
}
