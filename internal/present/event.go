package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Kind is a kind of object, in the word that people use for it.
type Kind string

// The kinds of object that events name.
const (
	KindPod         Kind = "pod"
	KindApplication Kind = "application"
	KindNode        Kind = "node"
	KindQueue       Kind = "queue"
	KindUser        Kind = "user"
	KindGroup       Kind = "group"
)

// EventTypes are the values of a filter on events, in the order of [allotv1.EventType]. "user" covers groups.
var EventTypes = []string{string(KindPod), string(KindApplication), string(KindNode), string(KindQueue), string(KindUser)}

// EventsOffAdvice goes with FAILED_PRECONDITION, which only the calls for events answer.
const EventsOffAdvice = "The setting event.trackingEnabled turns it on."

// ParseEventType reads one of [EventTypes]. The empty text means all.
func ParseEventType(text string) (allotv1.EventType, error) {
	i := slices.Index(EventTypes, strings.ToLower(text))
	if i < 0 && text != "" {
		return 0, fmt.Errorf("%q is not a type of event; use %s", text, OneOf(EventTypes))
	}
	return allotv1.EventType(i + 1), nil
}

// Event reads as a sentence: the Object, what Happened, and the Reference if there is one.
type Event struct {
	Time, Number      int64
	Object, Reference Name
	Happened          string
	// Note is the event's message or, if it has none, its amount.
	Note string
	// Trouble marks a rejection, a failure or a preemption.
	Trouble bool
}

// Name is an object and its kind, which is empty if it is not known.
type Name struct {
	Kind Kind
	ID   string
}

// phrase words a detail. removed is for the change that undoes it, if that has the same detail.
type phrase struct {
	usual, removed string
	object         Kind
	reference      Kind
	trouble        bool
}

var phrases = map[allotv1.EventDetail]phrase{
	allotv1.EventDetail_EVENT_DETAIL_UNSPECIFIED:                    {usual: "was added", removed: "was removed"},
	allotv1.EventDetail_EVENT_DETAIL_REQUEST_CANCELLED:              {usual: "withdrew pod", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_REQUEST_TIMED_OUT:              {usual: "timed out waiting for pod", reference: KindPod, trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_ALLOCATION:         {usual: "placed pod", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_REQUEST:            {usual: "asked for pod", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_REJECTED:           {usual: "was rejected", trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_NEW:                {usual: "was submitted"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_ACCEPTED:           {usual: "was accepted"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_RUNNING:            {usual: "is running"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_COMPLETING:         {usual: "is completing"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_COMPLETED:          {usual: "completed"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_FAILING:            {usual: "is failing", trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_FAILED:             {usual: "failed", trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_RESUMING:           {usual: "goes on pod by pod"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_BLOCKED_BY_QUEUE:   {usual: "waits for its queue's limit of applications"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_UNBLOCKED_BY_QUEUE: {usual: "is within its queue's limit of applications"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_BLOCKED_BY_LIMIT:   {usual: "waits for its owner's limit of applications"},
	allotv1.EventDetail_EVENT_DETAIL_APPLICATION_UNBLOCKED_BY_LIMIT: {usual: "is within its owner's limit of applications"},
	allotv1.EventDetail_EVENT_DETAIL_NODE_REMOVED:                   {usual: "was removed"},
	allotv1.EventDetail_EVENT_DETAIL_NODE_SCHEDULABLE:               {usual: "changed state"},
	allotv1.EventDetail_EVENT_DETAIL_NODE_ALLOCATION:                {usual: "took pod", removed: "released pod", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_NODE_CAPACITY:                  {usual: "changed capacity"},
	allotv1.EventDetail_EVENT_DETAIL_NODE_OCCUPIED:                  {usual: "gained or lost the foreign pod", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_NODE_RESERVATION:               {usual: "holds room for", removed: "no longer holds room for", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_CONFIGURED:               {usual: "was configured", removed: "was removed"},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_DYNAMIC:                  {usual: "was created by a placement rule", removed: "was removed"},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_TYPE:                     {usual: "changed between leaf and parent"},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_MAX:                      {usual: "has a new max"},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_GUARANTEED:               {usual: "has a new guarantee"},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_APPLICATION:              {usual: "took in", removed: "let go of", reference: KindApplication},
	allotv1.EventDetail_EVENT_DETAIL_QUEUE_PREEMPTION:               {usual: "is preempted down to its max", trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_ALLOCATION_CANCELLED:           {usual: "ended pod", reference: KindPod},
	allotv1.EventDetail_EVENT_DETAIL_ALLOCATION_PREEMPTED:           {usual: "was preempted, and lost pod", reference: KindPod, trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_ALLOCATION_NODE_REMOVED:        {usual: "lost the node of pod", reference: KindPod, trouble: true},
	allotv1.EventDetail_EVENT_DETAIL_USER_LIMIT:                     {usual: "got a limit in", removed: "lost a limit in", reference: KindQueue},
	allotv1.EventDetail_EVENT_DETAIL_USER_USAGE:                     {usual: "uses more of", removed: "uses less of", reference: KindQueue},
	allotv1.EventDetail_EVENT_DETAIL_GROUP_LIMIT:                    {usual: "got a limit in", removed: "lost a limit in", object: KindGroup, reference: KindQueue},
	allotv1.EventDetail_EVENT_DETAIL_GROUP_USAGE:                    {usual: "uses more of", removed: "uses less of", object: KindGroup, reference: KindQueue},
	allotv1.EventDetail_EVENT_DETAIL_GROUP_LINK:                     {usual: "is charged for", removed: "is no longer charged for", object: KindGroup, reference: KindApplication},
}

// EventOf puts an event in words.
func EventOf(record *allotv1.EventRecord) Event {
	p := phraseOf(record)
	if record.GetChange() == allotv1.EventChange_EVENT_CHANGE_REMOVE {
		p.usual = cmp.Or(p.removed, p.usual)
	}
	if i := int(record.GetType()) - 1; p.object == "" && i >= 0 && i < len(EventTypes) {
		p.object = Kind(EventTypes[i])
	}
	amounts := map[string]int64{}
	for name, q := range record.GetResource().GetResources() {
		amounts[name] = q.GetValue()
	}
	return Event{
		Time: record.GetTime(), Number: int64(record.GetNumber()), Happened: p.usual, Trouble: p.trouble,
		Object: Name{p.object, record.GetObjectId()}, Reference: Name{p.reference, record.GetReferenceId()},
		Note: cmp.Or(record.GetMessage(), Amounts(amounts)),
	}
}

func phraseOf(record *allotv1.EventRecord) phrase {
	// What happens to a pod is all in the message.
	if record.GetType() == allotv1.EventType_EVENT_TYPE_REQUEST {
		return phrase{usual: "of", reference: KindApplication}
	}
	if p, ok := phrases[record.GetDetail()]; ok {
		return p
	}
	// A newer core may know more.
	return phrase{usual: record.GetDetail().String()}
}
