package server

import "time"

const (
	// Readers earn one part in readerParts of the time that passes.
	readerParts = 10
	// readerSavings lets the few reads of one page through without a pause.
	readerSavings = 5 * time.Millisecond
	// readerDebt bounds how long one long read, such as the health check, holds up the others.
	readerDebt = 20 * time.Millisecond
	// idleAfter is how long after its last work a partition is still busy. Without
	// it, readers would fill each gap between a decision and the shim's answer.
	idleAfter = 20 * time.Millisecond
)

// readerShare keeps readers to a share of a busy partition's time. An idle partition's time is free.
type readerShare struct {
	// balance was the readers' time at settled.
	balance  time.Duration
	settled  time.Time
	lastWork time.Time
}

func (r *readerShare) noteWork() { r.lastWork = time.Now() }

// delay returns how long the next reader must wait.
func (r *readerShare) delay() time.Duration {
	now := time.Now()
	r.balance = min(r.balance+now.Sub(r.settled)/readerParts, readerSavings)
	r.settled = now
	return max(0, min(-r.balance*readerParts, idleAfter-now.Sub(r.lastWork)))
}

// charge runs read at the readers' expense, and returns how long it took.
func (r *readerShare) charge(read func()) time.Duration {
	began := time.Now()
	read()
	took := time.Since(began)
	if began.Sub(r.lastWork) < idleAfter {
		r.balance = max(r.balance-took, -readerDebt)
		// Work that waited for the read has not had its chance to show up.
		r.lastWork = r.lastWork.Add(took)
	}
	return took
}
