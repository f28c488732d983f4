package config

// Document mirrors the file, and so is its schema: a key is a field's name in lower case.
// Marshalled as YAML or JSON, it has the form of YuniKorn's /ws/v1/config.
type Document struct {
	Partitions []PartitionEntry
	Checksum   string `yaml:",omitempty" json:",omitempty"`
}

// PartitionEntry is a partition as it was written.
type PartitionEntry struct {
	Name              string
	Queues            []QueueEntry
	PlacementRules    []RuleEntry       `yaml:",omitempty" json:",omitempty"`
	Limits            []LimitEntry      `yaml:",omitempty" json:",omitempty"`
	Preemption        PreemptionEntry   `yaml:",omitempty"`
	NodeSortPolicy    NodeSortEntry     `yaml:",omitempty"`
	UserGroupResolver ResolverEntry     `yaml:",omitempty"`
	Capacity          map[string]string `yaml:",omitempty" json:",omitempty"`
}

// PreemptionEntry holds the switches that were written.
type PreemptionEntry struct {
	Enabled                *bool `yaml:",omitempty" json:",omitempty"`
	QuotaPreemptionEnabled *bool `yaml:",omitempty" json:",omitempty"`
}

// NodeSortEntry is the order of nodes as it was written.
type NodeSortEntry struct {
	Type            string
	ResourceWeights map[string]float64 `yaml:",omitempty" json:",omitempty"`
}

// ResolverEntry is the group resolver as it was written.
type ResolverEntry struct {
	Type string `yaml:",omitempty" json:"type,omitempty"`
}

// QueueEntry is a queue as it was written.
type QueueEntry struct {
	Name            string
	Parent          bool              `yaml:",omitempty" json:",omitempty"`
	Resources       ResourcesEntry    `yaml:",omitempty"`
	MaxApplications uint64            `yaml:",omitempty" json:",omitempty"`
	Properties      map[string]string `yaml:",omitempty" json:",omitempty"`
	AdminACL        string            `yaml:",omitempty" json:",omitempty"`
	SubmitACL       string            `yaml:",omitempty" json:",omitempty"`
	ChildTemplate   TemplateEntry     `yaml:",omitempty"`
	Queues          []QueueEntry      `yaml:",omitempty" json:",omitempty"`
	Limits          []LimitEntry      `yaml:",omitempty" json:",omitempty"`
}

// TemplateEntry is a child template as it was written.
type TemplateEntry struct {
	MaxApplications uint64            `yaml:",omitempty" json:",omitempty"`
	Properties      map[string]string `yaml:",omitempty" json:",omitempty"`
	Resources       ResourcesEntry    `yaml:",omitempty"`
}

// ResourcesEntry holds quotas as they were written.
type ResourcesEntry struct {
	Guaranteed map[string]string `yaml:",omitempty" json:",omitempty"`
	Max        map[string]string `yaml:",omitempty" json:",omitempty"`
}

// RuleEntry is a placement rule as it was written.
type RuleEntry struct {
	Name   string
	Create bool        `yaml:",omitempty" json:",omitempty"`
	Filter FilterEntry `yaml:",omitempty"`
	Parent *RuleEntry  `yaml:",omitempty" json:",omitempty"`
	Value  string      `yaml:",omitempty" json:",omitempty"`
}

// FilterEntry is a rule's filter as it was written.
type FilterEntry struct {
	Type   string
	Users  []string `yaml:",omitempty" json:",omitempty"`
	Groups []string `yaml:",omitempty" json:",omitempty"`
}

// LimitEntry is a user or group limit as it was written.
type LimitEntry struct {
	Limit           string
	Users           []string          `yaml:",omitempty" json:",omitempty"`
	Groups          []string          `yaml:",omitempty" json:",omitempty"`
	MaxResources    map[string]string `yaml:",omitempty" json:",omitempty"`
	MaxApplications uint64            `yaml:",omitempty" json:",omitempty"`
}
