package query

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

// The keys under which YuniKorn shows what it knows of a pod.
const (
	tagName         = "kubernetes.io/meta/podName"
	tagNamespace    = "kubernetes.io/meta/namespace"
	tagLabel        = "kubernetes.io/label/"
	tagCreated      = "creationTime"
	tagRequiredNode = "yunikorn.apache.org/requiredNode"
	tagForeign      = "foreign"
)

// podWriter makes the messages of the pods in one answer. Pods are many and alike, so it
// makes each size, label key and reason once, and the messages share them.
type podWriter struct {
	names     names
	sizes     map[*int64]map[string]int64
	labelKeys map[string]string
	logs      map[*engine.Reason][]*allotv1.AllocationLogEntry
}

func newPodWriter(n names) *podWriter {
	return &podWriter{n, map[*int64]map[string]int64{}, map[string]string{}, map[*engine.Reason][]*allotv1.AllocationLogEntry{}}
}

func sortedByKey(pods []engine.PodView) []*engine.PodView {
	sorted := make([]*engine.PodView, len(pods))
	for i := range pods {
		sorted[i] = &pods[i]
	}
	slices.SortFunc(sorted, func(a, b *engine.PodView) int { return strings.Compare(a.Key, b.Key) })
	return sorted
}

func (w *podWriter) request(pod *engine.PodView) *allotv1.RequestInfo {
	why := pod.Reason
	info := &allotv1.RequestInfo{
		Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Tags: w.tags(pod), Resource: w.size(pod.Size), Priority: pod.Priority,
		ApplicationId: pod.Application, TaskGroupName: pod.TaskGroup, Originator: pod.Originator,
		RequestTime: int64(pod.Created), RequiredNodeId: pod.RequiredNode,
		TriggeredPreemption: why.Kind == engine.WaitsForVictims, TriggeredScaleUp: why.NeedsNodes,
		SchedulingAttempted: why.Kind != engine.WaitsForTurn,
	}
	if info.SchedulingAttempted {
		if w.logs[why] == nil {
			w.logs[why] = []*allotv1.AllocationLogEntry{{Message: why.String(), LastOccurrence: int64(pod.Since), Count: 1}}
		}
		info.AllocationLog = w.logs[why]
	}
	return info
}

func (w *podWriter) allocation(pod *engine.PodView) *allotv1.AllocationInfo {
	return &allotv1.AllocationInfo{
		Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Tags: w.tags(pod), Resource: w.size(pod.Size), Priority: pod.Priority,
		ApplicationId: pod.Application, TaskGroupName: pod.TaskGroup, Originator: pod.Originator,
		RequestTime: int64(pod.Created), AllocationTime: int64(pod.Since), AllocationDelay: int64(max(0, pod.Since-pod.Created)),
		NodeId: pod.Node, Preempted: pod.Evicted,
	}
}

func (w *podWriter) foreign(pod *engine.PodView) *allotv1.ForeignAllocationInfo {
	tags := w.tags(pod)
	if tags[tagForeign] = "default"; pod.Static {
		tags[tagForeign] = "static"
	}
	return &allotv1.ForeignAllocationInfo{
		Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Tags: tags, Resource: w.size(pod.Size), Priority: pod.Priority,
		AllocationTime: int64(pod.Created), NodeId: pod.Node, Preemptable: !pod.Static,
	}
}

// size goes by the address of the amount, which the pods of a shape share.
func (w *podWriter) size(amount resource.Amount) map[string]int64 {
	named := w.sizes[&amount[0]]
	if named == nil {
		named = w.names.of(amount)
		w.sizes[&amount[0]] = named
	}
	return named
}

func (w *podWriter) tags(pod *engine.PodView) map[string]string {
	tags := make(map[string]string, len(pod.Labels)+3)
	tags[tagCreated] = strconv.FormatInt(int64(time.Duration(pod.Created)/time.Second), 10)
	for _, tag := range [...][2]string{{tagName, pod.Name}, {tagNamespace, pod.Namespace}, {tagRequiredNode, pod.RequiredNode}} {
		if tag[1] != "" {
			tags[tag[0]] = tag[1]
		}
	}
	for _, label := range pod.Labels {
		name, value, _ := strings.Cut(label, "=")
		key, ok := w.labelKeys[name]
		if !ok {
			key = tagLabel + name
			w.labelKeys[name] = key
		}
		tags[key] = value
	}
	return tags
}
