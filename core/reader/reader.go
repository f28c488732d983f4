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
)

// All collects one of the engine's sequences, over as many turns as it takes, and
// returns it with the resource names that its amounts are read by. It fails with
// [server.ErrNotSynced] if a new session replaces the engine meanwhile.
func All[T any](ctx context.Context, p *server.Partition, view func(*engine.Engine) iter.Seq[T]) (items []T, names []string, err error) {
	var source *engine.Engine
	// The sequence runs as a coroutine, and only while the partition's goroutine waits for it.
	resume, stop := iter.Pull(func(pause func(struct{}) bool) {
		began := time.Now()
		for item := range view(source) {
			if items = append(items, item); len(items)%turnItems == 0 && time.Since(began) > turnTime {
				if !pause(struct{}{}) {
					return
				}
				began = time.Now()
			}
		}
	})
	defer stop()
	for more, replaced := true, false; more; {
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
			return nil, nil, err
		}
	}
	return items, names, nil
}
