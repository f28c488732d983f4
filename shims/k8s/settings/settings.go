package settings

import (
	"errors"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/allot-scheduler/allot/internal/coresettings"
)

// Settings is everything that the ConfigMaps say, with defaults filled in.
type Settings struct {
	// Queues is the text of the key that PolicyGroup selects. Empty means the built-in queues.
	Queues string
	// HasQueues tells a key that was left empty on purpose from one that is not there.
	HasQueues bool
	// Core holds the log, event and health settings as text, which is how the core takes them.
	Core map[string]string

	ClusterID         string
	PolicyGroup       string
	VolumeBindTimeout time.Duration
	DisableGangs      bool
	// HotRefresh is false if edits must wait for a restart.
	HotRefresh bool
	// UniqueApplicationIDs makes each pod without an ID an application of its own.
	UniqueApplicationIDs bool
	Placeholder          Placeholder
	// InstanceTypeLabel is the node label under whose value use of a node is booked.
	InstanceTypeLabel string
	// PartitionLabel, if set, is the node label whose value is the node's partition.
	PartitionLabel string
	// QPS and Burst limit the requests to the API server.
	QPS   float32
	Burst int

	Admission Admission

	// Warnings names the keys that have no effect.
	Warnings []string
}

// Placeholder describes the pods that stand in for absent gang members. A nil ID is not set.
type Placeholder struct {
	Image                          string
	RunAsUser, RunAsGroup, FSGroup *int64
}

// Admission holds the settings of the webhook.
type Admission struct {
	// Process selects the namespaces whose pods are handed to the scheduler.
	Process Filter
	// Label selects, among those, the namespaces whose pods get an application ID.
	Label Filter
	// KeepSchedulerName leaves alone a pod that names a scheduler other than the default one.
	KeepSchedulerName bool

	// BypassAuth turns off both the recording and the checking of who submitted a pod.
	BypassAuth bool
	// TrustControllers lets SystemUsers submit pods in another's name.
	TrustControllers bool
	SystemUsers      Patterns
	// ExternalUsers and ExternalGroups may always submit pods in another's name.
	ExternalUsers, ExternalGroups Patterns
}

// QueuesKey returns the key that holds the queues.
func (s *Settings) QueuesKey() string {
	return s.PolicyGroup + ".yaml"
}

// LostQueuesOf reports whether the queues of earlier settings, which may be nil, have vanished.
// That is taken for an accident, since it would open the cluster to all.
func (s *Settings) LostQueuesOf(earlier *Settings) bool {
	return !s.HasQueues && earlier != nil && earlier.Queues != ""
}

// Load is Merge and then Parse.
func Load(configMaps ...*corev1.ConfigMap) (*Settings, error) {
	values, err := Merge(configMaps...)
	if err != nil {
		return nil, err
	}
	return Parse(values)
}

// Salvage reads ConfigMaps that Load refuses, with the default in the place of each bad value.
// Never schedule by the result: its queues may be the built-in ones, which are open to all.
func Salvage(configMaps ...*corev1.ConfigMap) *Settings {
	values, _ := merge(configMaps)
	s, _ := parse(values)
	return s
}

// Parse reads and checks every setting. An empty value means the default. The error has a line
// for each bad key.
func Parse(values Values) (*Settings, error) {
	s, err := parse(values)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func parse(values Values) (*Settings, error) {
	r := &reader{values: values, seen: map[string]bool{}}
	s := &Settings{
		ClusterID:            r.text("service.clusterId", "mycluster"),
		PolicyGroup:          r.checked("service.policyGroup", "queues", validation.IsConfigMapKey),
		VolumeBindTimeout:    r.duration("service.volumeBindTimeout", 10*time.Minute),
		DisableGangs:         r.boolean("service.disableGangScheduling", false),
		HotRefresh:           r.boolean("service.enableConfigHotRefresh", true),
		UniqueApplicationIDs: r.boolean(filtering+"generateUniqueAppId", false),
		Placeholder: Placeholder{
			Image:      r.text("service.placeholderImage", "registry.k8s.io/pause:3.7"),
			RunAsUser:  r.optionalID("service.placeholderRunAsUser"),
			RunAsGroup: r.optionalID("service.placeholderRunAsGroup"),
			FSGroup:    r.optionalID("service.placeholderFsGroup"),
		},
		// YuniKorn's code and its manual spell this key differently.
		InstanceTypeLabel: r.labelKey("service.nodeInstanceTypeNodeLabelKey",
			r.labelKey("service.instanceTypeNodeLabelKey", "node.kubernetes.io/instance-type")),
		PartitionLabel: r.labelKey("service.partitionNodeLabelKey", ""),
		QPS:            float32(r.rate("kubernetes.qps")),
		Burst:          int(r.rate("kubernetes.burst")),
		Admission:      r.admission(),
		Core:           r.core(),
	}
	s.Queues, s.HasQueues = values[s.QueuesKey()]
	s.Warnings = r.unused(s)
	return s, errors.Join(r.errors...)
}

// rate reads a client limit. The default is above what an API server takes, so that its own flow
// control sets the pace; 0 and -1, which people write to lift the limit, mean the same.
func (r *reader) rate(key string) int64 {
	const defaultRate = 10_000
	if rate := r.integer(key, 0, -1, math.MaxInt32); rate > 0 {
		return rate
	}
	return defaultRate
}

const (
	filtering     = "admissionController.filtering."
	accessControl = "admissionController.accessControl."
)

func (r *reader) admission() Admission {
	return Admission{
		Process: Filter{
			Include: r.patterns(filtering+"processNamespaces", ""),
			Exclude: r.patterns(filtering+"bypassNamespaces", "^kube-system$"),
		},
		Label: Filter{
			Include: r.patterns(filtering+"labelNamespaces", ""),
			Exclude: r.patterns(filtering+"noLabelNamespaces", ""),
		},
		KeepSchedulerName: r.boolean(filtering+"keepSchedulerName", false),
		BypassAuth:        r.boolean(accessControl+"bypassAuth", false),
		TrustControllers:  r.boolean(accessControl+"trustControllers", true),
		SystemUsers:       r.patterns(accessControl+"systemUsers", "^system:serviceaccount:kube-system:,^system:kube-controller-manager$"),
		ExternalUsers:     r.patterns(accessControl+"externalUsers", ""),
		ExternalGroups:    r.patterns(accessControl+"externalGroups", ""),
	}
}

// core checks the settings that the core applies, and returns those that are set.
func (r *reader) core() map[string]string {
	core := map[string]string{}
	for _, key := range r.keys() {
		if coresettings.IsKey(key) && r.text(key, "") != "" {
			core[key] = r.text(key, "")
		}
	}
	_, problems := coresettings.Parse(core)
	for _, problem := range problems {
		r.errors = append(r.errors, errors.New(problem))
	}
	return core
}

// obsolete holds YuniKorn's settings for machinery that Allot does not have.
var obsolete = map[string]bool{
	"service.schedulingInterval":                          true,
	"service.eventChannelCapacity":                        true,
	"service.dispatchTimeout":                             true,
	"service.operatorPlugins":                             true,
	"admissionController.webHook.amServiceName":           true,
	"admissionController.webHook.schedulerServiceAddress": true,
	filtering + "defaultQueue":                            true,
}

// unused warns of the keys that nothing has read. Queues of other policy groups are no slip,
// unless the selected group has none.
func (r *reader) unused(s *Settings) (warnings []string) {
	for _, key := range r.keys() {
		holdsYAML := strings.HasSuffix(key, ".yaml") || strings.HasSuffix(key, ".yml")
		switch {
		case r.seen[key], obsolete[key], holdsYAML && s.HasQueues:
		case holdsYAML:
			warnings = append(warnings, key+" is ignored: the queues are read from "+s.QueuesKey())
		default:
			warnings = append(warnings, key+" is ignored: there is no such setting"+r.suggestion(key))
		}
	}
	return warnings
}
