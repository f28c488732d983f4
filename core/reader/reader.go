// Package reader copies long sequences out of an engine without holding it up.
package reader

import (
	"context"
	"iter"
	"time"

	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/server"
)

const (
	// A turn on the partition's goroutine ends after turnTime, which is checked every turnItems.
	turnTime  = time.Millisecond
	turnItems = 32
	// batchItems, a multiple of that, keeps a batch within the processor's cache.
	batchItems = 2048
)

// Batches reads one of the engine's sequences over as many turns as it takes. After each turn,
// on the caller's goroutine, it gives use the items and the resource names that their amounts
// are read by. The slice is reused. It fails with [server.ErrNotSynced] if a new session
// replaces the engine meanwhile.
func Batches[T any](ctx context.Context, p *server.Partition, view func(*engine.Engine) iter.Seq[T], use func(items []T, names []string)) error {
	var source *engine.Engine
	var items []T
	var names []string
	// The sequence runs as a coroutine, and only while the partition's goroutine waits for it.
	resume, stop := iter.Pull(func(pause func(struct{}) bool) {
		began := time.Now()
		for item := range view(source) {
			if items = append(items, item); len(items)%turnItems == 0 && (len(items) == batchItems || time.Since(began) > turnTime) {
				if !pause(struct{}{}) {
					return
				}
				began = time.Now()
			}
		}
	})
	defer stop()
	for more, replaced := true, false; more; items = items[:0] {
		err := p.Read(ctx, func(e *engine.Engine, _ *event.Ring) {
			if replaced = source != nil && source != e; !replaced {
				source = e
				_, more = resume()
				names = e.ResourceNames()
			}
		})
		if replaced {
			err = server.ErrNotSynced
		}
		if err != nil {
			return err
		}
		use(items, names)
	}
	return nil
}

// All collects what [Batches] reads.
func All[T any](ctx context.Context, p *server.Partition, view func(*engine.Engine) iter.Seq[T]) (all []T, names []string, err error) {
	err = Batches(ctx, p, view, func(items []T, latest []string) { all, names = append(all, items...), latest })
	return all, names, err
}
