package session

import (
	"context"
	"errors"
	"time"

	"github.com/allot-scheduler/allot/internal/wire"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

const (
	// paceSize is the backlog above which Pace waits.
	paceSize = 1 << 20
	// maxBacklog is how far a session may fall behind, beyond its snapshot, before it is dropped.
	maxBacklog = 128 << 20
)

var errBehind = errors.New("the core has fallen too far behind in reading updates")

// link is the state of one open session. The client's mutex guards it.
type link struct {
	// full and open are the encoded requests that have yet to be sent.
	full []mem.Buffer
	open []byte
	// backlog is the size of full, and limit the size at which the session ends.
	backlog, limit int
	// drained is made by a waiting Pace, and closed to let it go on.
	drained chan struct{}

	// requests counts those sent, and lastNews is the count at the last that was more than a heartbeat.
	requests, lastNews uint64

	credit credit
	// flushed says that the sender has been woken and has yet to find nothing to send.
	flushed bool
	wake    chan struct{}
	end     context.CancelCauseFunc
}

// Batch calls declare, and holds back a batch that is not full until it returns.
// It only saves messages: use it around a run of updates, such as a job and its pods.
func (c *Client) Batch(declare func()) {
	c.mu.Lock()
	c.batches++
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.batches--
		if l := c.link; l != nil && (len(l.open) > 0 || l.credit.due()) {
			l.wakeSender()
		}
	}()
	declare()
}

// Pace waits while the core is behind in reading updates. Never call it from a
// handler, or with a lock that a handler takes: the core may be waiting for that handler.
func (c *Client) Pace(ctx context.Context) error {
	c.mu.Lock()
	l := c.link
	if l == nil || l.backlog <= paceSize {
		c.mu.Unlock()
		return ctx.Err()
	}
	if l.drained == nil {
		l.drained = make(chan struct{})
	}
	drained := l.drained
	c.mu.Unlock()
	select {
	case <-drained:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (c *Client) send(kind updateKind, body []byte) {
	c.sendWith(kind, body, nil)
}

func (c *Client) sendRemoval(kind updateKind, name string) {
	c.send(kind, wire.AppendText(c.scratch[:0], soleField, name))
}

// sendWith queues an update. Without a session there is nothing to do: the next snapshot will tell.
func (c *Client) sendWith(kind updateKind, body, more []byte) {
	l := c.link
	if l == nil || l.backlog > l.limit {
		return
	}
	l.open = appendUpdate(l.open, kind, body, more)
	if len(l.open) < wire.BatchBytes {
		c.flush()
		return
	}
	l.cut()
	l.wakeSender()
	if l.backlog > l.limit {
		l.limit = -1 // Nothing may follow a gap.
		l.end(errBehind)
	}
}

func (c *Client) flush() {
	if c.batches == 0 {
		c.link.wakeSender()
	}
}

func (l *link) wakeSender() {
	if l.flushed {
		return
	}
	l.flushed = true
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) cut() {
	l.full = append(l.full, mem.Copy(l.open, mem.DefaultBufferPool()))
	l.backlog += len(l.open)
	l.open = l.open[:0]
}

func (l *link) releasePace() {
	if l.drained != nil {
		close(l.drained)
		l.drained = nil
	}
}

// sentAllBy says whether the first so many requests held every update so far.
func (c *Client) sentAllBy(requests uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.link
	return requests >= l.lastNews && len(l.full) == 0 && len(l.open) == 0 && !l.credit.due()
}

// nextBatch returns the next request to send. With nothing to say, that is a heartbeat or nil.
// finished says that nothing more is to be sent.
func (c *Client) nextBatch(l *link, heartbeat bool) (batch mem.BufferSlice, finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finishing && len(l.full) == 0 && len(l.open) == 0 {
		return nil, true
	}
	if len(l.full) == 0 && len(l.open) > 0 {
		l.cut()
	}
	if len(l.full) > 0 {
		batch, l.full[0], l.full = mem.BufferSlice{l.full[0]}, nil, l.full[1:]
		l.backlog -= batch.Len()
	}
	if l.backlog <= paceSize/2 {
		l.releasePace()
	}
	// Credit does not wait behind the backlog, or a burst would be read in full before any of it was placed.
	if amount := l.credit.grant(time.Now()); amount > 0 {
		batch = append(batch, request(updateCredit, wire.AppendInteger(nil, soleField, uint64(amount)), nil)...)
	}
	l.flushed = batch != nil
	switch {
	case batch != nil:
		l.requests++
		l.lastNews = l.requests
	case heartbeat:
		l.requests++
		batch = request(updateHeartbeat, nil, nil)
	}
	return batch, false
}

// transmit sends batches as they come, and a heartbeat when none has for a while.
func (c *Client) transmit(ctx context.Context, l *link, stream grpc.ClientStream, heartbeat time.Duration) {
	quiet := time.NewTimer(heartbeat)
	defer quiet.Stop()
	for overdue := false; ; {
		batch, finished := c.nextBatch(l, overdue)
		if finished {
			_ = stream.CloseSend() // The core ends the session once it has answered what came.
			return
		}
		if batch == nil {
			select {
			case <-l.wake:
			case <-quiet.C:
				overdue = true
			case <-ctx.Done():
				return
			}
			continue
		}
		if stream.SendMsg(batch) != nil {
			return // Recv reports the cause.
		}
		overdue = false
		quiet.Reset(heartbeat)
	}
}
