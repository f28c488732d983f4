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
		Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Tags: w.tags(pod, ""), Resource: w.size(pod.Size), Priority: pod.Priority,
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
		Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Tags: w.tags(pod, ""), Resource: w.size(pod.Size), Priority: pod.Priority,
		ApplicationId: pod.Application, TaskGroupName: pod.TaskGroup, Originator: pod.Originator,
		RequestTime: int64(pod.Created), AllocationTime: int64(pod.Since), AllocationDelay: int64(max(0, pod.Since-pod.Created)),
		NodeId: pod.Node, Preempted: pod.Evicted,
	}
}

func (w *podWriter) foreign(pod *engine.PodView) *allotv1.ForeignAllocationInfo {
	kind := "default"
	if pod.Static {
		kind = "static"
	}
	return &allotv1.ForeignAllocationInfo{
		Key: pod.Key, Name: pod.Name, Namespace: pod.Namespace, Tags: w.tags(pod, kind), Resource: w.size(pod.Size), Priority: pod.Priority,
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

// tags takes the value of the tag "foreign", which only such a pod has.
func (w *podWriter) tags(pod *engine.PodView, foreign string) []*allotv1.Tag {
	// One allocation holds them all.
	room := make([]allotv1.Tag, len(pod.Labels)+5)
	tags := make([]*allotv1.Tag, 0, len(room))
	add := func(key, value string) {
		tag := &room[len(tags)]
		tag.Key, tag.Value, tags = key, value, append(tags, tag)
	}
	add(tagCreated, strconv.FormatInt(int64(time.Duration(pod.Created)/time.Second), 10))
	// Of two labels with one key, the later counts.
	for _, label := range slices.Backward(pod.Labels) {
		name, value, _ := strings.Cut(label, "=")
		key, known := w.labelKeys[name]
		if !known {
			key = tagLabel + name
			w.labelKeys[name] = key
		}
		add(key, value)
	}
	for _, tag := range [...][2]string{{tagForeign, foreign}, {tagNamespace, pod.Namespace}, {tagName, pod.Name}, {tagRequiredNode, pod.RequiredNode}} {
		if tag[1] != "" {
			add(tag[0], tag[1])
		}
	}
	slices.SortStableFunc(tags, func(a, b *allotv1.Tag) int { return strings.Compare(a.GetKey(), b.GetKey()) })
	return slices.CompactFunc(tags, func(a, b *allotv1.Tag) bool { return a.GetKey() == b.GetKey() })
}
