package constraint

// Spec is the constraints of a shape, as plain data. The scheduler interface's
// Constraints message gives the meaning of each field.
type Spec struct {
	NodeSelectors   []NodeSelector
	VolumeSelectors []NodeSelector
	NodePreferences []NodePreference
	Tolerations     []Toleration
	Affinity        []AffinityTerm
	AntiAffinity    []AffinityTerm
	Spread          []Spread
	Claims          []Claim
}

// Operator says how a [Requirement] compares.
type Operator uint8

// The operators, numbered as on the wire.
const (
	In Operator = iota + 1
	NotIn
	Exists
	DoesNotExist
	GreaterThan
	LessThan
)

// Requirement is a test of one label.
type Requirement struct {
	Key      string
	Operator Operator
	Values   []string
}

// NodeSelector matches a node that any of its terms matches.
type NodeSelector []NodeTerm

// NodeTerm matches a node whose labels and name meet all its requirements.
type NodeTerm struct {
	Labels, Names []Requirement
}

// NodePreference favours the nodes that Term matches.
type NodePreference struct {
	Weight int32
	Term   NodeTerm
}

// Effect is how strongly a taint repels.
type Effect uint8

// The effects, numbered as on the wire. AnyEffect is for tolerations only.
const (
	AnyEffect Effect = iota
	NoSchedule
	PreferNoSchedule
	NoExecute
)

// Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	Key, Value string
	Effect     Effect
}

// Toleration cancels the taints that it matches. An empty Key matches any.
type Toleration struct {
	Key, Value string
	AnyValue   bool
	Effect     Effect
}

// PodSelector matches pods by namespace and labels.
type PodSelector struct {
	Namespaces    []string
	AllNamespaces bool
	Labels        []Requirement
}

// AffinityTerm relates a pod to others in the same domain. Weight 0 makes it hard.
type AffinityTerm struct {
	Pods        PodSelector
	TopologyKey string
	Weight      int32
}

// Spread keeps the number of matching pods even across domains.
type Spread struct {
	Pods                PodSelector
	TopologyKey         string
	MaxSkew, MinDomains int32
	Preferred           bool
	IgnoreNodeSelectors bool
	HonorTaints         bool
}

// Claim is the use of a named thing, such as a port or a volume.
type Claim struct {
	Name        string
	Exclusive   bool
	ClusterWide bool
	Pool        string
}
