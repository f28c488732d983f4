package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/core/resource"
)

// preemption is the right of one ask or gang to take room, and from whom.
type preemption struct {
	*review
	line     *line
	claimant *holder
	// size is all that the asker wants room for.
	size resource.Amount
	// Victims come from within scope but outside entitled, the queue whose guarantee is
	// being taken back. Both are nil for an ask with a required node, which may take from any.
	entitled, scope *queue
	pool            *pool
}

// plan is the victims, and the node that each member gets when they have gone.
type plan struct {
	victims []unit
	hosts   []*host
}

// preemptFor evicts for the first ask or the gang of l, if it may and that would let it
// run. It returns the line that then holds the room.
func (r *review) preemptFor(l *line, o obstacle) *line {
	p, _ := r.preemptionFor(l, o)
	if p == nil || !p.isTime() {
		return nil
	}
	found, ok := p.plan()
	if !ok {
		found, ok = p.planWithIdleRoom()
	}
	if !ok {
		l.failedPlan.at, l.failedPlan.changes = r.now, r.reviews.changes
		return nil
	}
	r.evict(found.victims, p.eviction())
	if len(found.victims) > 0 && l.gang != nil {
		l.gang.waste.evicted = true
	} else if len(found.victims) > 0 {
		l.asks.First().edit().waste.evicted = true
	}
	if !l.hasStarted() {
		return r.hold(l, preemptor, found.hosts)
	}
	for i, hd := range l.holder.holds {
		r.moveHold(hd, found.hosts[i])
	}
	return l
}

// hasStarted reports whether l is a gang that has started and is owed room.
func (l *line) hasStarted() bool { return l.holder != nil && l.holder.claim() == startedGang }

// wanted returns the kind of each pod that l needs room for: its members or, once
// it has started, all that it is owed.
func (l *line) wanted() []*kind {
	var kinds []*kind
	if l.hasStarted() {
		for _, hd := range l.holder.holds {
			kinds = append(kinds, hd.kind)
		}
		return kinds
	}
	for _, member := range l.members() {
		kinds = append(kinds, member.kind)
	}
	return kinds
}

// preemptionFor returns what l may take, or else why it may take nothing.
func (r *review) preemptionFor(l *line, o obstacle) (*preemption, string) {
	switch {
	case o.kind != WaitsForNodes && (o.kind != WaitsForQueueQuota || l.isPinned()):
		return nil, "no eviction removes this obstacle"
	case !r.features.Eviction:
		return nil, "the shim cannot evict"
	case l.holder != nil && l.holder.claim() == preemptor, l.hasStarted() && l.holder.hasRoom(soon):
		return nil, "its room is already held"
	case l.hasStarted() && l.holder.hasMisfit():
		return nil, "its limits leave no room for its members at their real size"
	case slices.ContainsFunc(l.need.kinds, func(k *kind) bool { return k.neverPreempts }):
		return nil, "the pod's preemption policy is Never"
	case l.isPinned():
		return &preemption{review: r, line: l, claimant: claimant(l, preemptor)}, ""
	case !r.partition.Preemption:
		return nil, "preemption is disabled in the partition"
	case !slices.ContainsFunc(l.app.queue.lineage, func(q *queue) bool { return !q.guaranteed.IsUnlimited() }):
		return nil, "neither its queue nor a parent has a guarantee"
	}
	p := &preemption{review: r, line: l, claimant: claimant(l, preemptor), size: l.need.size}
	if l.hasStarted() {
		// Its holds are what it asks for, so they must not count as used too.
		t := r.try()
		defer t.rollBack()
		t.liftHolds(l.holder.holds...)
		p.size = nil
		for _, k := range l.wanted() {
			p.size.AddSaturating(k.size)
		}
	}
	if why := p.findScope(); p.entitled == nil {
		return nil, why
	}
	return p, ""
}

// findScope walks up from the asker's queue to the first that bounds its reach, and says how
// it does. In each resource, the nearest guarantee is the one that counts.
func (p *preemption) findScope() string {
	size := p.size
	decided := make([]bool, len(size))
	for q := p.line.app.queue; ; q = q.parent {
		p.scope = q
		entitles := false
		used := p.usedAbove(lastPreemptor, &q.account, now)
		for i, guaranteed := range q.guaranteed.All {
			if size.At(i) == 0 || decided[i] {
				continue
			}
			if size[i] > guaranteed-used.At(i)+q.departing.At(i) {
				return fmt.Sprintf("it would take queue %s past its guarantee", q.path)
			}
			decided[i], entitles = true, true
		}
		switch {
		case q.parent == nil:
			return "no guarantee covers what it asks for"
		case q.properties.PreemptionFence:
			return fmt.Sprintf("queue %s is a preemption fence", q.path)
		case !q.max.Admits(p.usedAbove(lastPreemptor, &q.account, soon), size):
			return fmt.Sprintf("queue %s is at its maximum", q.path)
		case entitles && p.entitled == nil:
			p.entitled = q
		}
	}
}

// startsAt is when the asker has waited out its queue's preemption delay, and any pause after a refusal.
func (p *preemption) startsAt() (at Time) {
	if p.scope != nil {
		at = Time(p.line.rank[1]).Add(p.line.app.queue.properties.PreemptionDelay)
	}
	if g := p.line.gang; g != nil {
		return max(at, g.waste.until)
	}
	return max(at, p.line.asks.First().details().waste.until)
}

// waste keeps an asker whose placements are refused from evicting round after round for nothing.
type waste struct {
	// evicted says that it has evicted since it was last refused.
	evicted bool
	times   int
	// until is when it may preempt again.
	until Time
}

// firstWastePause doubles with each round that was in vain.
const firstWastePause = time.Minute

func (w *waste) refused(at Time) {
	if w.evicted {
		*w = waste{times: min(w.times+1, maxDoublings), until: at.Add(firstWastePause << w.times)}
	}
}

// isTime reports whether to look for a plan now, and otherwise sees to it that a later review does.
func (p *preemption) isTime() bool {
	at, failed := p.startsAt(), p.line.failedPlan
	if failed.at != 0 {
		if failed.changes == p.reviews.changes {
			return false
		}
		at = max(at, failed.at.Add(retryAfter))
	}
	if at > p.now || p.spent > stint {
		p.again(at)
		return false
	}
	return true
}

func (p *preemption) eviction() Eviction {
	app := p.line.app
	eviction, asker := Eviction{ForApplication: app.ID}, "the gang of application "+app.ID
	if p.line.gang == nil {
		first := p.line.asks.First()
		eviction.ForPod, asker = first.key, fmt.Sprintf("pod %s of application %s", first.title(), app.ID)
	}
	if p.scope == nil {
		eviction.Cause, eviction.Message = ForRequiredNode, fmt.Sprintf("preempted for %s, which can run only on this node", asker)
	} else {
		eviction.Cause = ForGuarantee
		eviction.Message = fmt.Sprintf("preempted for %s, to give queue %s its guarantee", asker, p.entitled.path)
	}
	return eviction
}

// pool is the candidates that the askers of one queue and priority may take.
type pool struct {
	candidates []candidate
	// ceilings is the highest priority that may be taken from each queue.
	ceilings map[*queue]int64
	// thawed is, by kind, how many of the thawing nodes are known not to do.
	thawed   map[*kind]int
	hopeless map[*need]bool
}

type poolKey struct {
	queue, entitled, scope *queue
	priority               int32
}

func (p *preemption) openPool() {
	list := p.victims()
	key := poolKey{p.line.app.queue, p.entitled, p.scope, p.line.priority}
	if p.pool = list.pools[key]; p.pool == nil {
		p.pool = &pool{ceilings: map[*queue]int64{}, thawed: map[*kind]int{}, hopeless: map[*need]bool{}}
		list.pools[key] = p.pool
		for _, c := range list.all {
			if p.mayTake(c.pod) {
				p.pool.candidates = append(p.pool.candidates, c)
			}
		}
		p.spent += costOfPassing * time.Duration(len(list.all))
	}
	// Earlier plans of this review took from the front.
	for c := &p.pool.candidates; len(*c) > 0 && (!(*c)[0].isEvictable() || !p.keepsGuarantees((*c)[0].app.queue, (*c)[0].kind.size, nil)); {
		*c = (*c)[1:]
	}
}

// mayTake applies the laws that depend on who the victim is.
func (p *preemption) mayTake(victim *pod) bool {
	if p.scope == nil {
		return victim.priority <= p.line.priority
	}
	q := victim.app.queue
	ceiling, known := p.pool.ceilings[q]
	if !known {
		ceiling = p.ceilingIn(q)
		p.pool.ceilings[q] = ceiling
	}
	return int64(victim.priority) <= ceiling
}

// noPriority is the ceiling in a queue from which nothing may be taken.
const noPriority = math.MinInt64

// ceilingIn carries the asker's priority up to the queue that it shares with q, and down to q.
func (p *preemption) ceilingIn(q *queue) int64 {
	if !p.scope.contains(q) || p.entitled.contains(q) || q.properties.PreemptionDisabled {
		return noPriority
	}
	priority, shared := int64(p.line.priority), p.line.app.queue
	for ; !shared.contains(q); shared = shared.parent {
		if shared.properties.PriorityFence {
			priority = 0
		}
		priority += int64(shared.properties.PriorityOffset)
	}
	for _, below := range q.lineage[len(shared.lineage):] {
		priority -= int64(below.properties.PriorityOffset)
		if below.properties.PriorityFence && priority < 0 {
			return noPriority
		} else if below.properties.PriorityFence {
			return math.MaxInt64
		}
	}
	return priority
}

// keepsGuarantees reports whether each queue from q up to one that the asker is in too can spare size.
func (p *preemption) keepsGuarantees(q *queue, size, contended resource.Amount) bool {
	for ; p.scope != nil && !q.contains(p.line.app.queue); q = q.parent {
		if !q.spares(size, contended) {
			return false
		}
	}
	return true
}

// nextVictim returns the cheapest of candidates that the laws allow and that frees some of short.
func (p *preemption) nextVictim(candidates []candidate, short resource.Amount) unit {
	return p.cheapest(candidates, short, func(u unit) bool { return p.allows(u, short) })
}

func (p *preemption) allows(u unit, contended resource.Amount) bool {
	return p.keepsGuarantees(u.pods[0].app.queue, u.size, contended) &&
		!slices.ContainsFunc(u.pods, func(victim *pod) bool { return !p.mayTake(victim) })
}
