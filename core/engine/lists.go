package engine

import (
	"cmp"
	"math"
	"slices"
)

// enlist appends item to an unordered list, and notes where, for [delist].
func enlist[T any](list *[]T, item T, position func(T) *int32) {
	*position(item) = int32(len(*list))
	*list = append(*list, item)
}

// delist removes item in constant time, by moving the last item into its place.
func delist[T any](list *[]T, item T, position func(T) *int32) {
	items, last := *list, len(*list)-1
	at := *position(item)
	items[at] = items[last]
	*position(items[at]) = at
	clear(items[last:])
	*list = items[:last]
}

// drain calls do for each item of a list, those added meanwhile too, and empties it.
func drain[T any](list *[]T, do func(T)) {
	for i := 0; i < len(*list); i++ { //nolint:intrange // The list may grow.
		do((*list)[i])
	}
	clear(*list)
	*list = (*list)[:0]
}

// without removes item from a short list and keeps the order.
func without[T comparable](list []T, item T) []T {
	i := slices.Index(list, item)
	return slices.Delete(list, i, i+1)
}

// lowestPriority is the priority of what has nothing pending.
const lowestPriority = math.MinInt32

// priorities counts things by priority, lowest first.
type priorities []priorityCount

type priorityCount struct{ priority, count int32 }

func (ps *priorities) add(priority, delta int32) {
	list := *ps
	i, found := slices.BinarySearchFunc(list, priority, func(c priorityCount, p int32) int { return cmp.Compare(c.priority, p) })
	switch {
	case !found:
		*ps = slices.Insert(list, i, priorityCount{priority, delta})
	case list[i].count+delta == 0:
		*ps = slices.Delete(list, i, i+1)
	default:
		list[i].count += delta
	}
}

func (ps priorities) highest() int32 {
	if len(ps) == 0 {
		return lowestPriority
	}
	return ps[len(ps)-1].priority
}

// standing is the one entry that an application or queue has among its parent's priorities.
type standing struct {
	priority int32
	entered  bool
}

func (s *standing) update(parent *priorities, priority int32, pending bool) {
	now := standing{priority, pending}
	if *s == now {
		return
	}
	if s.entered {
		parent.add(s.priority, -1)
	}
	if *s = now; pending {
		parent.add(priority, 1)
	}
}
