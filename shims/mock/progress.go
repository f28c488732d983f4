package mock

import (
	"context"
	"io"

	"github.com/allot-scheduler/allot/internal/progress"
)

// ShowProgress reports on the pods that no longer wait, until ctx ends.
func (s *Simulation) ShowProgress(ctx context.Context, out io.Writer) {
	progress.Show(ctx, out, func() progress.Report {
		c := s.Counts()
		return progress.Report{Done: c.Submitted - c.Waiting, Total: c.Submitted, Counts: Counts{Placed: c.Placed, Running: c.Running, Waiting: c.Waiting}.String()}
	})
}
