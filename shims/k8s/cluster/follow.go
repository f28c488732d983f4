package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Handler takes the objects of one informer, one call at a time.
type Handler[T any] struct {
	// Existing gets the objects that are there at first, in one call. Without it they go to Changed.
	Existing func([]T)
	// Changed gets each new object and each change.
	Changed func(T)
	// Deleted also gets an object that another of its name replaced while the watch was down.
	Deleted func(T)
}

// Follow passes an informer's objects to a handler until ctx ends. It returns once the
// handler has had all those that exist.
func Follow[T metav1.Object](ctx context.Context, informer cache.SharedInformer, handler Handler[T]) error {
	if !cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
		return ctx.Err()
	}
	var existing []T
	// A registration counts the first objects up as they are queued and down as they are handled.
	// If the count touches zero halfway, it can act on that zero after the rest have been queued, and
	// call itself synced. registered keeps the handling back until all are queued, which on a
	// synced informer is when AddEventHandler returns.
	registered := make(chan struct{})
	// started keeps changes from overtaking the call of Existing.
	started := make(chan struct{})
	defer close(started)
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, atFirst bool) {
			if atFirst {
				<-registered
				existing = append(existing, object.(T))
				return
			}
			<-started
			handler.Changed(object.(T))
		},
		UpdateFunc: func(before, after any) {
			<-started
			if before.(T).GetUID() != after.(T).GetUID() {
				handler.Deleted(before.(T))
			}
			handler.Changed(after.(T))
		},
		DeleteFunc: func(object any) {
			<-started
			if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			handler.Deleted(object.(T))
		},
	})
	close(registered)
	if err != nil {
		return fmt.Errorf("following an informer: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = informer.RemoveEventHandler(registration) }) // It fails only for a foreign handle.
	if !cache.WaitFor(ctx, "", registration.HasSyncedChecker()) {
		return ctx.Err()
	}
	if handler.Existing != nil {
		handler.Existing(existing)
	} else {
		for _, object := range existing {
			handler.Changed(object)
		}
	}
	existing = nil
	return nil
}
