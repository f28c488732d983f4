package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/core/resource"
	"github.com/allot-scheduler/allot/core/treap"
)

// rung is a line, an application or a queue in the order of a lot. The rungs of a queue's
// applications are in a tree within its own, and so on down, so a change of rank moves one rung.
// Each subtree knows the least size in it, so a search skips all that the gate has no room for.
type rung struct {
	links treap.Branch[*rung]
	// least is at most the size of any line in the subtree, within its rungs too.
	least   resource.Amount
	storage [resource.Common]int64
	// spent is the gate's opening in which the subtree had no line to let through.
	spent uint64

	// line and size are set for a line.
	line *line
	size resource.Amount
	// own has the lines of an application, or the applications of a queue, which go before the queues below it.
	own, below treap.Tree[*rung]

	lot *lot
	// outer and tree are what the rung is in. They are nil at the top of a lot.
	outer *rung
	tree  *treap.Tree[*rung]
	// siblings is the list of the rungs that its application or queue has.
	siblings   *[]*rung
	inSiblings int32
}

func rungInSiblings(r *rung) *int32 { return &r.inSiblings }

func (r *rung) init(o *lot, size resource.Amount) {
	r.links.Item, r.lot, r.least = r, o, append(r.storage[:0], size...)
}

func (r *rung) isEmpty() bool { return r.own.Root == nil && r.below.Root == nil }

// Cover widens what r knows of its subtree to include that of other.
func (r *rung) Cover(other *rung) bool {
	revived := other.spent < r.spent
	r.spent = min(r.spent, other.spent)
	return r.least.Lower(other.least) || revived
}

// Inherit gives r what other knows of its subtree.
func (r *rung) Inherit(other *rung) {
	r.least.Set(other.least)
	r.spent = other.spent
}

// rungOfApplication returns the rung of app, which it adds for a line of a size if need be.
func (o *lot) rungOfApplication(app *application, size resource.Amount) *rung {
	// The ID tells apart applications that are too new to have been ranked.
	outer, key := o.rungOfQueue(app.queue, size), treap.Key{Rank: app.rank, Name: app.ID}
	if len(app.rungs) > 0 {
		if b := outer.own.Find(&key); b != nil {
			return b.Item
		}
	}
	return outer.add(&outer.own, key, size).listIn(&app.rungs)
}

func (o *lot) rungOfQueue(q *queue, size resource.Amount) *rung {
	if q == o.queue {
		return &o.top
	}
	if i := slices.IndexFunc(q.rungs, func(r *rung) bool { return r.lot == o }); i >= 0 {
		return q.rungs[i]
	}
	outer := o.rungOfQueue(q.parent, size)
	return outer.add(&outer.below, treap.Key{Rank: q.rank, Name: q.name}, size).listIn(&q.rungs)
}

func (r *rung) listIn(siblings *[]*rung) *rung {
	r.siblings = siblings
	enlist(siblings, r, rungInSiblings)
	return r
}

// add puts a new rung in one of the trees of r.
func (r *rung) add(tree *treap.Tree[*rung], key treap.Key, size resource.Amount) *rung {
	inner := &rung{outer: r, tree: tree}
	inner.init(r.lot, size)
	inner.links.Key = key
	inner.hang()
	return inner
}

func (r *rung) hang() {
	r.tree.Insert(&r.links)
	for ; r.outer != nil && r.outer.Cover(r.tree.Root.Item); r = r.outer {
		r.outer.links.Widened()
	}
}

// move gives r another rank.
func (r *rung) move(to rank) {
	if b := &r.links; b.Rank == to || r.tree.Root == b && b.Left == nil && b.Right == nil {
		b.Rank = to
		return
	}
	r.tree.Remove(&r.links)
	r.links.Rank = to
	r.summarizeAlone()
	r.hang()
}

// remove takes out the rung of a line, and those around it that it leaves empty.
func (r *rung) remove() {
	for ; r.outer != nil && r.isEmpty(); r = r.outer {
		r.tree.Remove(&r.links)
		if r.siblings != nil {
			delist(r.siblings, r, rungInSiblings)
		}
	}
}

// summarizeAlone makes what r knows of its subtree be of itself alone.
func (r *rung) summarizeAlone() {
	switch own, below := r.own.Root, r.below.Root; {
	case r.line != nil:
		r.least.Set(r.size)
		r.spent = 0
	case own == nil:
		r.Inherit(below.Item)
	default:
		if r.Inherit(own.Item); below != nil {
			r.Cover(below.Item)
		}
	}
}

// firstWithin returns the first line in r itself that the gate admits, or nil.
func (r *rung) firstWithin() *line {
	g := r.lot.gate
	if r.line != nil && g.admits(r.size) {
		return r.line
	}
	if l := firstAdmitted(r.own.Root, g); l != nil {
		return l
	}
	return firstAdmitted(r.below.Root, g)
}

func firstAdmitted(b *treap.Branch[*rung], g *gate) *line {
	if b == nil || b.Item.spent == g.openings {
		return nil
	}
	r := b.Item
	if g.admits(r.least) {
		if l := firstAdmitted(b.Left, g); l != nil {
			return l
		}
		if l := r.firstWithin(); l != nil {
			return l
		}
		if l := firstAdmitted(b.Right, g); l != nil {
			return l
		}
		r.summarizeAlone()
		for _, child := range [...]*treap.Branch[*rung]{b.Left, b.Right} {
			if child != nil {
				r.Cover(child.Item)
			}
		}
	}
	r.spent = g.openings
	return nil
}
