package engine

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/event"
	"github.com/allot-scheduler/allot/core/resource"
)

// amounts are a queue's quotas in figures, apart from the maximum in its account. Limits
// that a queue does not change share memory with its parent's.
type amounts struct {
	guaranteed resource.Limit
	// ceiling is the nearest maximum on the path, by resource.
	ceiling resource.Limit
	// maxBase and guaranteeBase are what the percentages of children are taken of.
	// FirmBase is maxBase without what depends on the live nodes.
	maxBase, firmBase, guaranteeBase resource.Limit
	// shareBase is what the queue's use is measured against in the fair order.
	shareBase resource.Limit
	// promised is, for a parent, the sum of the guarantees that its listed children ask
	// for, in the resources where that must be scaled down to guaranteeBase.
	promised resource.Amount
}

// recountCapacity follows a change of the nodes through the queue tree.
func (e *Engine) recountCapacity() {
	e.capacity = nil
	for h := range e.presentHosts {
		e.capacity.AddSaturating(h.Capacity)
	}
	e.root.walk(e.resolve)
}

// resolve turns the quotas of q into figures. Its parent's must be up to date.
func (e *Engine) resolve(q *queue) {
	oldMax, oldGuarantee, oldBase := q.max, q.guaranteed, q.shareBase
	if q.parent == nil {
		e.resolveRoot()
	} else {
		e.resolveMax(q)
		e.resolveGuarantee(q)
	}
	e.sumPromises(q)

	if !q.max.Equal(oldMax) {
		e.record(event.Queue, event.Set, event.QueueMax, q.path, "", q.max.Amount())
		e.loosen([]*account{&q.account})
	}
	if !q.guaranteed.Equal(oldGuarantee) {
		e.record(event.Queue, event.Set, event.QueueGuaranteed, q.path, "", q.guaranteed.Amount())
	}
	if !q.shareBase.Equal(oldBase) && q.lineCount > 0 {
		for _, app := range q.apps {
			e.touch(app)
		}
	}
	e.touchQueue(q)
}

func (e *Engine) resolveRoot() {
	var live, declared resource.Limit
	for i, v := range e.capacity {
		if v > 0 {
			live.Set(i, v)
		}
	}
	base := live.Clone()
	if e.partition != nil {
		declared = e.names.Limit(e.partition.Capacity)
	}
	for i, v := range declared.All {
		base.Set(i, v)
	}
	e.root.amounts = amounts{maxBase: base, firmBase: declared, guaranteeBase: base, shareBase: live}
}

func (e *Engine) resolveMax(q *queue) {
	parent := q.parent
	q.max, q.firm = resource.Limit{}, resource.Limit{}
	q.ceiling, q.maxBase, q.firmBase = parent.ceiling, parent.maxBase, parent.firmBase
	if len(q.settings.Max) == 0 {
		return
	}
	q.ceiling, q.maxBase, q.firmBase = q.ceiling.Clone(), q.maxBase.Clone(), q.firmBase.Clone()
	for i, quota := range e.indexed(q.settings.Max) {
		value := clamped(figure(quota, parent.maxBase, i), parent.ceiling, i)
		q.max.Set(i, value)
		q.ceiling.Set(i, value)
		q.maxBase.Set(i, value)
		if _, ok := parent.firmBase.At(i); ok || !quota.Relative {
			firm := figure(quota, parent.firmBase, i)
			q.firm.Set(i, firm)
			q.firmBase.Set(i, firm)
		}
	}
}

func (e *Engine) resolveGuarantee(q *queue) {
	parent := q.parent
	q.guaranteed, q.guaranteeBase, q.shareBase = resource.Limit{}, parent.guaranteeBase, e.root.shareBase
	if len(q.settings.Guaranteed) == 0 && q.ceiling.IsUnlimited() {
		return
	}
	q.guaranteeBase, q.shareBase = q.guaranteeBase.Clone(), q.shareBase.Clone()
	for i, ceiling := range q.ceiling.All {
		q.shareBase.Set(i, ceiling)
		q.guaranteeBase.Set(i, clamped(ceiling, parent.guaranteeBase, i))
	}
	for i, quota := range e.indexed(q.settings.Guaranteed) {
		value := figure(quota, parent.guaranteeBase, i)
		if promised := parent.promised.At(i); promised > 0 && q.origin == configured {
			base, _ := parent.guaranteeBase.At(i)
			value = scaled(value, base, promised)
		}
		value = clamped(value, q.ceiling, i)
		q.guaranteed.Set(i, value)
		q.guaranteeBase.Set(i, value)
		q.shareBase.Set(i, value)
	}
}

// sumPromises finds the resources in which the children of q are guaranteed more than q
// has to give. Validation rules that out unless a percentage is involved. Absolute
// guarantees may exceed the cluster, which may grow.
func (e *Engine) sumPromises(q *queue) {
	var sum, elastic resource.Amount
	for _, child := range q.children {
		if child.origin != configured || child.conf == nil {
			continue
		}
		for i, quota := range e.indexed(child.conf.Guaranteed) {
			part := make(resource.Amount, i+1)
			part[i] = figure(quota, q.guaranteeBase, i)
			sum.AddSaturating(part)
			if _, guaranteed := q.guaranteed.At(i); guaranteed || quota.Relative {
				elastic.Raise(part)
			}
		}
	}
	for i := range sum {
		if base, _ := q.guaranteeBase.At(i); sum[i] <= base || elastic.At(i) == 0 {
			sum[i] = 0
		}
	}
	q.promised = sum
}

// indexed yields quotas by the position of their resource.
func (e *Engine) indexed(quotas config.Quotas) func(func(int, config.Quota) bool) {
	return func(yield func(int, config.Quota) bool) {
		if len(quotas) == 0 {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(quotas)) {
			if !yield(e.names.Index(name), quotas[name]) {
				return
			}
		}
	}
}

func figure(quota config.Quota, base resource.Limit, i int) int64 {
	whole, _ := base.At(i)
	return quota.Of(whole)
}

func clamped(value int64, limit resource.Limit, i int) int64 {
	if bound, ok := limit.At(i); ok {
		return min(value, bound)
	}
	return value
}

// scaled returns value times part over a larger whole, rounded down, without overflow.
func scaled(value, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(value), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}
