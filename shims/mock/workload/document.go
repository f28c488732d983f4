package workload

import "go.yaml.in/yaml/v3"

// These types are a workload file as written; docs/mock.md explains the keys. Their
// names appear in errors, as in `unknown key "pod" in jobEntry`, without the "Entry".

type workloadEntry struct {
	Partition      string
	TimeScale      factor `yaml:"timeScale"`
	Seed           integer
	StopAt         duration        `yaml:"stopAt"`
	BindsPerSecond factor          `yaml:"bindsPerSecond"`
	RefusedShare   located[factor] `yaml:"refusedShare"`
	Queues         yaml.Node
	Reloads        []located[reloadEntry]
	Nodes          []located[nodeEntry]
	Jobs           []located[jobEntry]
	// Templates is a place for anchors.
	Templates yaml.Node
}

type reloadEntry struct {
	At     duration
	Queues yaml.Node
}

type nodeEntry struct {
	Name          string
	Count         *count
	Resources     resources
	Labels        map[string]oneOrMore[string]
	Taints        oneOrMore[taint]
	Join          duration
	Cordon, Leave *duration
}

type jobEntry struct {
	Name       string
	Count      *seriesCount
	At, Every  duration
	Background boolean

	Queue, User, Namespace oneOrMore[string]
	Groups                 oneOrMore[string]
	Gang                   *located[gangEntry]
	GiveUpAfter            duration `yaml:"giveUpAfter"`

	// The job's own pod keys describe its pods, or are the defaults for its tasks.
	PodKeys `yaml:",inline"`
	Tasks   []located[taskEntry]
}

type gangEntry struct {
	Style   string
	Timeout duration
}

type taskEntry struct {
	Name        string
	AfterDriver *duration `yaml:"afterDriver"`
	PodKeys     `yaml:",inline"`
}

// PodKeys are the keys that a job and a task share. It is exported only for the YAML decoder.
type PodKeys struct {
	Pods       *count
	MinMembers *count `yaml:"minMembers"`
	Resources  resources
	RunFor     *runTime `yaml:"runFor"`
	Priority   oneOrMore[integer]
	Labels     map[string]string

	NodeSelector map[string]oneOrMore[string] `yaml:"nodeSelector"`
	PreferNodes  map[string]oneOrMore[string] `yaml:"preferNodes"`
	RequiredNode string                       `yaml:"requiredNode"`
	Tolerations  oneOrMore[taint]
	HostPorts    oneOrMore[count] `yaml:"hostPorts"`
	Affinity     oneOrMore[affinityEntry]
	AntiAffinity oneOrMore[affinityEntry] `yaml:"antiAffinity"`
	Spread       oneOrMore[spreadEntry]

	AvoidPreemption *boolean `yaml:"avoidPreemption"`
	NeverPreempts   *boolean `yaml:"neverPreempts"`
	Recreate        *boolean
	Grace           *duration
}

type affinityEntry struct {
	TopologyKey string `yaml:"topologyKey"`
	Labels      map[string]oneOrMore[string]
	Weight      count
}

type spreadEntry struct {
	TopologyKey string `yaml:"topologyKey"`
	Labels      map[string]oneOrMore[string]
	MaxSkew     count `yaml:"maxSkew"`
	Preferred   boolean
}
