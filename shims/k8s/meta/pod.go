package meta

import (
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// uniqueSuffix stands for the pod's UID in an ID that was written before the pod had one.
	uniqueSuffix = "-uniqueautogen"
	// uniqueStemLength leaves room in a label value for a dash and a UID.
	uniqueStemLength = 26
)

// source is one place where a pod can state a value.
type source struct {
	annotation bool
	key        string
}

// In order of precedence.
var (
	applicationIDSources = []source{
		{key: KeyApplicationID},
		{key: KeyApplicationID, annotation: true},
		{key: LabelApplicationID},
		{key: LabelSparkApplication},
	}
	queueSources = []source{
		{key: KeyQueue},
		{key: KeyQueue, annotation: true},
		{key: LabelQueue},
	}
)

func (s source) in(pod *metav1.ObjectMeta) string {
	if s.annotation {
		return strings.TrimSpace(pod.Annotations[s.key])
	}
	return pod.Labels[s.key]
}

func (s source) String() string {
	if s.annotation {
		return "annotation " + s.key
	}
	return "label " + s.key
}

// first returns the value of the first source that has one, and its index.
func first(pod *metav1.ObjectMeta, sources []source) (string, int) {
	for i, s := range sources {
		if value := s.in(pod); value != "" {
			return value, i
		}
	}
	return "", len(sources) - 1
}

// StatedApplicationID returns the application ID that a pod states, if any.
func StatedApplicationID(pod *metav1.ObjectMeta) string {
	id, _ := first(pod, applicationIDSources)
	return id
}

// ApplicationID returns the ID of a pod's application. A pod that states none joins the other
// such pods of its namespace or, if unique is set, is an application of its own.
func ApplicationID(pod *metav1.ObjectMeta, unique bool) string {
	id := StatedApplicationID(pod)
	if id == "" {
		id = GeneratedApplicationID(pod.Namespace, unique)
	}
	if stem, found := strings.CutSuffix(id, uniqueSuffix); found && pod.UID != "" {
		return stem + "-" + string(pod.UID)
	}
	return id
}

// GeneratedApplicationID returns the label value for a pod that states no ID. It is YuniKorn's
// under any scheduler name, so that scripts and running applications keep their IDs.
func GeneratedApplicationID(namespace string, unique bool) string {
	if unique {
		return cut(namespace, uniqueStemLength) + uniqueSuffix
	}
	// A label value may not end in a dash, as a cut one can.
	return strings.TrimRight(cut("yunikorn-"+namespace+"-autogen", validation.LabelValueMaxLength), "-")
}

func cut(text string, length int) string {
	return text[:min(len(text), length)]
}

// Queue returns the queue that a pod asks for, if any.
func Queue(pod *metav1.ObjectMeta) string {
	queue, _ := first(pod, queueSources)
	return queue
}

// TaskGroupName returns the task group that a pod is a member of, if any.
func TaskGroupName(pod *metav1.ObjectMeta) string {
	return strings.TrimSpace(pod.Annotations[KeyTaskGroupName])
}

// IsPlaceholder reports whether a pod claims to stand in for a gang member.
func IsPlaceholder(pod *metav1.ObjectMeta) bool {
	is, _ := boolean(pod.Annotations[KeyPlaceholder])
	return is
}

// AllowPreemption reports whether a pod is willing to be preempted. The pod's own word counts
// first, then that of its PriorityClass, which may be nil.
func AllowPreemption(pod, class *metav1.ObjectMeta) bool {
	if allow, stated := boolean(pod.Annotations[KeyAllowPreemption]); stated {
		return allow
	}
	if allow, stated := boolean(pod.Labels[KeyAllowPreemption]); stated {
		return allow
	}
	if class != nil {
		if allow, stated := boolean(class.Annotations[KeyAllowPreemption]); stated {
			return allow
		}
	}
	return true
}

func boolean(text string) (value, stated bool) {
	if text == "" { // ParseBool would allocate an error for nearly every pod.
		return false, false
	}
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	return value, err == nil
}

// Warnings lists what a pod says that conflicts or has no effect. Its gang has warnings of its
// own; see GangText.Parse.
func Warnings(pod *metav1.ObjectMeta) []string {
	warnings := appendConflicts(nil, pod, "application ID", applicationIDSources)
	warnings = appendConflicts(warnings, pod, "queue", queueSources)
	if pod.Labels[KeyAllowPreemption] != "" && pod.Annotations[KeyAllowPreemption] == "" {
		warnings = append(warnings, "label "+KeyAllowPreemption+" should be an annotation; it is read as one")
	}
	if text := pod.Annotations[KeyAllowPreemption]; text != "" {
		if _, stated := boolean(text); !stated {
			warnings = append(warnings, fmt.Sprintf("annotation %s is ignored: %.40q is neither true nor false", KeyAllowPreemption, text))
		}
	}
	if pod.Labels[KeyTaskGroupName] != "" && TaskGroupName(pod) == "" {
		warnings = append(warnings, "label "+KeyTaskGroupName+" is ignored: it must be an annotation")
	}
	if pod.Labels[labelUsername] != "" && pod.Annotations[KeyUserInfo] == "" {
		warnings = append(warnings, "label "+labelUsername+" is ignored: the user comes from annotation "+KeyUserInfo)
	}
	return warnings
}

func appendConflicts(warnings []string, pod *metav1.ObjectMeta, what string, sources []source) []string {
	winner, at := first(pod, sources)
	for _, s := range sources[at+1:] {
		if value := s.in(pod); value != "" && value != winner {
			warnings = append(warnings, fmt.Sprintf("the %s is %.80q, from %s; %s says %.80q, and is ignored", what, winner, sources[at], s, value))
		}
	}
	return warnings
}
