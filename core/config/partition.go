package config

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/policy"
	"github.com/allot-scheduler/allot/core/resource"
)

// builder makes one Partition from its entry.
type builder struct {
	partition     *Partition
	resourceNames map[string]bool
	// createsQueues is true if a rule can create dynamic queues.
	createsQueues bool
	// admitsAnybody is true once an ACL has named somebody.
	admitsAnybody bool
	// differsInEffect is true once there has been a percentage, a template or the name cpu.
	differsInEffect bool
}

func (s scope) partitions(document *Document) []*Partition {
	if len(document.Partitions) == 0 {
		s.errorf("the file lists no partitions")
	}
	var all []*Partition
	lines := map[string]int{}
	for i := range document.Partitions {
		entry := &document.Partitions[i]
		s := s.at(entry)
		if entry.Name == "" || strings.EqualFold(entry.Name, DefaultPartition) {
			entry.Name = DefaultPartition
		}
		if first, repeated := lines[strings.ToLower(entry.Name)]; repeated {
			s.errorf("there is already a partition named %.80q, on line %d", entry.Name, first)
		}
		lines[strings.ToLower(entry.Name)] = s.line
		all = append(all, s.partition(entry))
	}
	s.notePartitions(document.Partitions)
	return all
}

func (s scope) partition(entry *PartitionEntry) *Partition {
	switches := entry.Preemption
	p := &Partition{
		Name:            entry.Name,
		Preemption:      switches.Enabled == nil || *switches.Enabled,
		QuotaPreemption: switches.QuotaPreemptionEnabled != nil && *switches.QuotaPreemptionEnabled,
		NodeSort:        s.nodeSort(&entry.NodeSortPolicy.Type),
		GroupResolver:   s.groupResolver(&entry.UserGroupResolver.Type),
	}
	b := &builder{
		partition:     p,
		resourceNames: map[string]bool{},
		createsQueues: slices.ContainsFunc(entry.PlacementRules, func(r RuleEntry) bool { return r.Create }),
	}
	p.NodeWeights = b.nodeWeights(s, &entry.NodeSortPolicy.ResourceWeights)
	p.Capacity = canonical(b.amounts(s, &entry.Capacity))
	root := b.queue(s, s.root(entry), nil)
	p.Root = root.Queue
	p.Rules = s.rules(entry.PlacementRules, root)
	if len(b.resourceNames) <= MaxResourceNames {
		b.checkHierarchy(s, root)
	}
	if !b.admitsAnybody {
		s.in(root.entry).warnf(`no queue has a submitacl or adminacl, so nobody can submit; submitacl: "*" on root admits everybody`)
	}
	s.notePartition(entry)
	return p
}

// root returns the entry of the root queue, which it inserts unless the file has it alone at the top.
func (s scope) root(entry *PartitionEntry) *QueueEntry {
	if entry.Queues == nil {
		s.errorf("partition %.80q has no queues", entry.Name)
	}
	if len(entry.Queues) != 1 || !strings.EqualFold(entry.Queues[0].Name, placement.Root) {
		entry.Queues = []QueueEntry{{Name: placement.Root, Queues: entry.Queues}}
	}
	root := &entry.Queues[0]
	root.Parent = true
	s = s.in(root)
	if root.Resources.Guaranteed != nil || root.Resources.Max != nil {
		s.at(&root.Resources).errorf("root cannot have resources: its max is the cluster")
		root.Resources = ResourcesEntry{}
	}
	switch {
	case len(root.Limits) == 0:
		root.Limits = entry.Limits
	case len(entry.Limits) > 0 && !reflect.DeepEqual(entry.Limits, root.Limits):
		s.at(&root.Limits).errorf("root's limits differ from the partition's, on line %d; keep one of the two", s.at(&entry.Limits).line)
	}
	return root
}

func (s scope) nodeSort(name *string) string {
	if *name == "" {
		return "fair"
	}
	if !slices.Contains(policy.NodeSorts(), *name) {
		s.at(name).errorf("there is no node sort policy %.80q%s", *name, suggest(*name, policy.NodeSorts()))
	}
	return *name
}

func (s scope) groupResolver(name *string) string {
	known := []string{"os", "ldap"}
	if *name == "" || slices.Contains(known, *name) {
		return *name
	}
	s.at(name).warnf("there is no group resolver %.80q, so the default one is used%s", *name, suggest(*name, known))
	return ""
}

func (b *builder) nodeWeights(s scope, written *map[string]float64) map[string]float64 {
	if len(*written) == 0 {
		return map[string]float64{resource.VCore: 1, resource.Memory: 1}
	}
	total := 0.0
	for name, weight := range *written {
		s := s.at(mapKey{written, name})
		_, hasVCore := (*written)[resource.VCore]
		b.resourceName(s, name, hasVCore)
		if weight < 0 || math.IsNaN(weight) || math.IsInf(weight, 0) {
			s.errorf("the weight of %.80q must be a number, 0 or more, not %v", name, weight)
		}
		total += math.Abs(weight)
	}
	if total == 0 {
		s.at(written).warnf("every weight is 0, so nodes are taken in the order of their names")
	}
	return canonical(*written)
}
