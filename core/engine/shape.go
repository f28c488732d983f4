package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/node"
	"github.com/allot-scheduler/allot/core/resource"
)

const (
	// MaxResourceNames is how many resource names a partition may have before pods and quotas can add no more.
	MaxResourceNames = 1024
	// maxNodeResourceNames is the same for nodes. It is higher, so that no pod can keep out a new kind of node.
	maxNodeResourceNames = 2 * MaxResourceNames
	// maxShapes bounds the shapes that are defined and not removed.
	maxShapes = 1 << 21
	// maxRequest and maxCapacity leave room for sums within an int64.
	maxRequest  = 1 << 50
	maxCapacity = 1 << 62
)

// shape is a compiled [Shape]. It lives until it is removed and no kind uses it.
type shape struct {
	id      ShapeID
	size    resource.Amount
	rules   *constraint.Rules
	kinds   int
	removed bool
}

// kind is a class of pods that are interchangeable as far as nodes are concerned.
type kind struct {
	kindKey
	size    resource.Amount
	profile *constraint.Profile
	probe   node.Probe
	avoided []string
	// alone is the need of one pod of this kind.
	alone    need
	sequence int64
	users    int
}

type kindKey struct {
	shape *shape
	// matched and avoids are the selectors that match the pods, and the nodes that they keep off, as keys.
	matched, avoids string
	requiredNode    string
	neverPreempts   bool
}

// DefineShape makes a shape known. Defining it again has no effect.
func (e *Engine) DefineShape(in Shape) error {
	if err := e.checkShape(in); err != nil {
		return fmt.Errorf("shape %d: %w", in.ID, err)
	}
	size := e.names.Amount(in.Resources)
	if old := e.shapes[in.ID]; old != nil {
		if !old.size.Equal(size) || !old.rules.Describe(in.Constraints) {
			return fmt.Errorf("shape %d is already defined otherwise", in.ID)
		}
		return nil
	}
	if len(e.shapes) >= maxShapes {
		return fmt.Errorf("the session has %d shapes, which is the limit; remove those that are out of use", maxShapes)
	}
	rules, selectors := e.cluster.Compile(in.Constraints)
	e.shapes[in.ID] = &shape{id: in.ID, size: size, rules: rules}
	e.rematch(selectors)
	return nil
}

func (e *Engine) checkShape(in Shape) error {
	if in.ID == 0 {
		return errors.New("the ID must not be 0")
	}
	if err := e.checkQuantities(in.Resources, maxRequest, MaxResourceNames); err != nil {
		return err
	}
	for _, v := range in.Resources {
		if v > 0 {
			return in.Constraints.Validate()
		}
	}
	return errors.New("it asks for no resources")
}

func (e *Engine) checkQuantities(quantities resource.Named, most int64, mostNames int) error {
	var wrong []string
	for name, v := range quantities {
		if name == "" || v < 0 || v > most {
			wrong = append(wrong, name)
		}
	}
	if len(wrong) > 0 {
		name := slices.Min(wrong)
		return fmt.Errorf("resource %q needs a name and a quantity from 0 to %d, and has %d", name, most, quantities[name])
	}
	if known := len(e.names.List()); e.names.CountWith(quantities) > max(known, mostNames) {
		return fmt.Errorf("a partition may use at most %d resource names", mostNames)
	}
	return nil
}

// RemoveShape frees a shape's ID. Pods that have the shape keep it.
func (e *Engine) RemoveShape(id ShapeID) {
	if s := e.shapes[id]; s != nil {
		delete(e.shapes, id)
		s.removed = true
		e.releaseIfUnused(s)
	}
}

func (e *Engine) releaseIfUnused(s *shape) {
	if s.removed && s.kinds == 0 {
		e.cluster.Release(s.rules)
	}
}

// acquireKind returns the kind of a pod with these labels. It fills in the key's
// matched and avoids itself.
func (e *Engine) acquireKind(key kindKey, namespace string, labels, avoided []string) *kind {
	matched := e.cluster.Match(namespace, labels)
	key.matched, key.avoids = constraint.MatchKey(matched), strings.Join(avoided, "\x00")
	k := e.kinds[key]
	if k == nil {
		size := key.shape.size
		k = &kind{kindKey: key, size: size, profile: e.cluster.Profile(key.shape.rules, matched), avoided: avoided, sequence: e.nextSequence()}
		k.probe.Size = size
		k.alone = need{size: size, kinds: []*kind{k}}
		e.kinds[key] = k
		key.shape.kinds++
	}
	return k.retain()
}

func (k *kind) retain() *kind {
	k.users++
	return k
}

func (e *Engine) releaseKind(k *kind) {
	if k.users--; k.users == 0 {
		delete(e.kinds, k.kindKey)
		k.shape.kinds--
		e.releaseIfUnused(k.shape)
	}
}

// search returns the probe of k. Its set of nodes is worked out at the first call,
// which never comes for most kinds of running pod.
func (k *kind) search() *node.Probe {
	if k.probe.Among == nil {
		k.probe.Among = k.profile.Nodes()
	}
	return &k.probe
}
