package config

import (
	"strings"
	"time"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/placement"
	"github.com/allot-scheduler/allot/core/resource"
)

// Config is a configuration that has passed every check. It never changes, so goroutines may share it.
type Config struct {
	Partitions []*Partition
	// Checksum is the SHA-256, in upper-case hex, of the text without its checksum entry.
	Checksum string
	// DeclaredChecksum is the text's own checksum entry, if it has one.
	DeclaredChecksum string
	// Text is the file in UTF-8, or the built-in default if the file was empty.
	Text string
	// Document is the file as it was written, with root inserted and the checksum filled in.
	Document *Document
	// Warnings are what is legal, but surely unintended.
	Warnings []Problem
}

// Partition returns the partition of that name, ignoring case.
func (c *Config) Partition(name string) (*Partition, bool) {
	for _, p := range c.Partitions {
		if strings.EqualFold(p.Name, name) {
			return p, true
		}
	}
	return nil, false
}

// Partition is a set of nodes with queues and policies of its own.
type Partition struct {
	Name  string
	Root  *Queue
	Rules placement.Rules
	// Capacity is the base of percentages below root. Where it is silent, the live nodes are.
	Capacity        resource.Named
	Preemption      bool
	QuotaPreemption bool
	// NodeSort is a name that package policy knows.
	NodeSort string
	// NodeWeights is never empty.
	NodeWeights map[string]float64
	// GroupResolver is "", "os" or "ldap".
	GroupResolver string
}

// Queue is a queue that the file lists.
type Queue struct {
	// Name and Path are in lower case.
	Name, Path string
	// Parent is true if the queue has children or is declared a parent.
	Parent   bool
	Children []*Queue
	// Either ACL, on the queue or on an ancestor, lets a user submit.
	SubmitACL, AdminACL access.ACL
	Settings
	// Template is the queue's own child template, if it has one.
	Template *Settings
	// Limits are in the order of the file. Root has those of the partition.
	Limits []Limit
}

// Settings are what both a queue and a child template can set.
type Settings struct {
	Guaranteed, Max Quotas
	// MaxApplications is 0 for no limit.
	MaxApplications int
	// Properties are as written, without inherited ones. See [Properties.Child].
	Properties map[string]string
}

// Quotas are quotas by resource name.
type Quotas map[string]Quota

// Quota is a quantity, or a share of the parent's quota.
type Quota struct {
	// Value is the quantity or, if Relative, millionths of the parent's.
	Value    int64
	Relative bool
}

// Whole is the Value of a relative quota of 100%.
const Whole = 1_000_000

// Limit bounds each of some users or groups. The name "*" stands for the others.
type Limit struct {
	Users, Groups []string
	MaxResources  resource.Named
	// MaxApplications is 0 for no limit.
	MaxApplications int
}

// Properties are the properties in force on a queue, inherited ones included.
type Properties struct {
	// Shown is the text form, for queries. Queues share it, so it must not be changed.
	Shown map[string]string
	// ApplicationSort is a name that package policy knows.
	ApplicationSort string
	// PriorityFirst puts priority before the sort policy, not after it.
	PriorityFirst      bool
	PriorityFence      bool
	PriorityOffset     int32
	PreemptionFence    bool
	PreemptionDisabled bool
	PreemptionDelay    time.Duration
	// QuotaPreemptionDelay is 0 for never.
	QuotaPreemptionDelay time.Duration
}
