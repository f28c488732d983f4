package query

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/server"
)

// chunkWeight is about how many objects and pods make a chunk: a fraction of a
// millisecond to copy, and well within what a gRPC client takes by default.
const chunkWeight = 1000

// paged is a request for part of a list.
type paged interface {
	GetLimit() uint32
	GetOffset() uint32
}

func page[T any](items []T, request paged) []T {
	items = items[min(int(request.GetOffset()), len(items)):]
	if limit := int(request.GetLimit()); limit > 0 && limit < len(items) {
		return items[:limit]
	}
	return items
}

// picker finds a page of the items that it is offered, and keeps little more than that.
type picker[T any] struct {
	order func(a, b T) int
	// same spots an object that was seen twice, having gone and come back during the reading.
	same    func(a, b T) bool
	request paged

	items []T
	// cut says that the last item of the page, as far as is known, is at end-1.
	cut   bool
	total int64
}

func (p *picker[T]) end() int {
	if p.request.GetLimit() == 0 {
		return math.MaxInt32
	}
	return int(p.request.GetOffset()) + int(p.request.GetLimit())
}

func (p *picker[T]) offer(item *T) {
	const slack = 64
	p.total++
	end := p.end()
	if p.cut && p.order(*item, p.items[end-1]) > 0 {
		return
	}
	if p.items = append(p.items, *item); len(p.items) > 2*end+slack {
		p.trim()
	}
}

func (p *picker[T]) trim() {
	slices.SortFunc(p.items, p.order)
	distinct := slices.CompactFunc(p.items, p.same)
	p.total -= int64(len(p.items) - len(distinct))
	p.items, p.cut = distinct[:min(len(distinct), p.end())], len(distinct) >= p.end()
}

func (p *picker[T]) page() []T {
	p.trim()
	return page(p.items, p.request)
}

func pickNames(request paged) *picker[string] {
	return &picker[string]{order: strings.Compare, same: func(a, b string) bool { return a == b }, request: request}
}

// matcher returns a test for texts that contain search, in any case.
func matcher(search string) func(string) bool {
	search = strings.ToLower(search)
	return func(text string) bool { return search == "" || strings.Contains(strings.ToLower(text), search) }
}

func maxPods(given *uint32) int {
	if given == nil {
		return math.MaxInt
	}
	return int(*given)
}

// inChunks reads the objects of some keys and sends them, a chunk at a time and at least once.
// Each call of take copies a chunk from the start of the keys, and says how many it has dealt with.
func inChunks[K, V any](ctx context.Context, p *server.Partition, keys []K,
	take func(*engine.Engine, []K) (chunk []V, taken int), send func([]V, names) error,
) error {
	var source *engine.Engine
	for more := true; more; more = len(keys) > 0 {
		var chunk []V
		var taken int
		replaced := false
		n, err := read(ctx, p, func(e *engine.Engine) {
			replaced, source = source != nil && source != e, e
			chunk, taken = take(e, keys)
		})
		if replaced {
			return notSynced(p.Name())
		}
		if keys = keys[taken:]; err == nil {
			err = send(chunk, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// names are the resource names of a partition, by position.
type names []string

// of returns the quantities of a that are not zero.
func (n names) of(a resource.Amount) map[string]int64 {
	if a.IsZero() {
		return nil
	}
	return a.Named(n)
}

// percent returns used over limit in whole percent, for the names that both have.
func percent(used, limit map[string]int64) map[string]int64 {
	shares := map[string]int64{}
	for name, bound := range limit {
		if v, ok := used[name]; ok {
			shares[name] = wholePercent(v, bound)
		}
	}
	return shares
}

func wholePercent(used, limit int64) int64 {
	switch {
	case used <= 0:
		return 0
	case limit <= 0:
		return 100
	default:
		return int64(min(float64(used)/float64(limit)*100, math.MaxInt32))
	}
}
