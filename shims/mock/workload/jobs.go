package workload

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// copyNumber ends the ID of each job of a series.
var copyNumber = regexp.MustCompile(`-\d+$`)

func (r *reader) series(line lineNumber, name string, e *jobEntry) Series {
	s := Series{Count: (*count)(e.Count).or(1), At: time.Duration(e.At), Every: time.Duration(e.Every), Background: bool(e.Background)}
	r.claimJobName(line, name, e.Count != nil)
	switch {
	case s.Background && s.At+s.Every != 0:
		r.fail(line, "background jobs come before the clock starts, so they take neither at nor every")
	case s.Count == Endless && s.Every == 0:
		r.fail(line, "an endless series needs every, the time between its jobs")
	}
	gang := r.gang(e.Gang)
	tasks := r.tasks(line, e)
	// Only a rule about a job's own pods makes a shape differ from job to job.
	shapes := make([]*Shape, len(tasks))
	s.Job = func(i int) *Job {
		job := &Job{
			ID: numbered(name, i, e.Count != nil), Queue: e.Queue.deal(i), Namespace: cmp.Or(e.Namespace.deal(i), "default"),
			User: cmp.Or(e.User.deal(i), "nobody"), Groups: e.Groups, Gang: gang, GiveUpAfter: time.Duration(e.GiveUpAfter),
		}
		for n, t := range tasks {
			if shapes[n] == nil || len(t.Affinity)+len(t.AntiAffinity)+len(t.Spread) > 0 {
				shapes[n] = t.shape(job)
			}
			job.Tasks = append(job.Tasks, t.task(i, shapes[n]))
		}
		return job
	}
	return s
}

// claimJobName keeps IDs apart: a lone job named a-1 would be the first of a series named a.
func (r *reader) claimJobName(line lineNumber, name string, counted bool) {
	clash := r.jobNames[name]
	if stem := copyNumber.ReplaceAllString(name, ""); counted {
		clash = clash || r.numberedJobs[name]
		r.seriesNames[name] = true
	} else if stem != name {
		clash = clash || r.seriesNames[stem]
		r.numberedJobs[stem] = true
	}
	r.jobNames[name] = true
	if clash {
		r.fail(line, "the name %q clashes with that of an earlier job", name)
	}
}

func (r *reader) gang(e *located[gangEntry]) *Gang {
	if e == nil {
		return nil
	}
	style := strings.ToLower(cmp.Or(e.value.Style, "soft"))
	if style != "hard" && style != "soft" {
		r.fail(e.line, "a gang's style is hard or soft, not %q", e.value.Style)
	}
	return &Gang{Hard: style == "hard", Timeout: time.Duration(e.value.Timeout)}
}

func (r *reader) tasks(line lineNumber, job *jobEntry) []*taskEntry {
	entries := job.Tasks
	if len(entries) == 0 {
		entries = []located[taskEntry]{{line: line, value: taskEntry{Name: "worker"}}}
	}
	var tasks []*taskEntry
	for i, entry := range entries {
		t := &entry.value
		t.Name = cmp.Or(t.Name, "task"+strconv.Itoa(i+1))
		t.inherit(&job.PodKeys)
		fail := func(cause string) { r.fail(entry.line, "%s", cause) }
		switch {
		case !slices.ContainsFunc(Amounts(t.Resources), func(a Amount) bool { return a.Value > 0 }):
			fail("pods need resources, such as {cpu: 1, memory: 1Gi}")
		case t.Pods.or(1) == 0 && (i == 0 || job.Gang == nil):
			fail("pods must be at least 1")
		case t.MinMembers != nil && job.Gang == nil:
			fail("minMembers is for a job with a gang")
		case t.AfterDriver != nil && (i == 0 || tasks[0].Pods.or(1) != 1):
			fail("afterDriver needs a driver: an earlier, first task of one pod")
		case slices.ContainsFunc(tasks, func(other *taskEntry) bool { return other.Name == t.Name }):
			fail("there is a task named " + t.Name + " already")
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// inherit fills in each key that is not set.
func (k *PodKeys) inherit(defaults *PodKeys) {
	own, given := reflect.ValueOf(k).Elem(), reflect.ValueOf(defaults).Elem()
	for i := range own.NumField() {
		if own.Field(i).IsZero() {
			own.Field(i).Set(given.Field(i))
		}
	}
}

func (t *taskEntry) task(job int, shape *Shape) *Task {
	task := &Task{
		Name: t.Name, Pods: t.Pods.or(1), MinMembers: t.MinMembers.or(t.Pods.or(1)), Shape: shape,
		Priority: int32(t.Priority.deal(job)), RunFor: Exactly(Never),
		Later: t.AfterDriver != nil, Delay: t.AfterDriver.or(0), RequiredNode: t.RequiredNode,
		AvoidPreemption: t.AvoidPreemption.or(false), NeverPreempts: t.NeverPreempts.or(false),
		Grace: t.Grace.or(0), Recreate: t.Recreate.or(true),
	}
	if t.RunFor != nil {
		task.RunFor = Range(*t.RunFor)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		task.Labels = append(task.Labels, key+"="+t.Labels[key])
	}
	return task
}

func (k *PodKeys) shape(job *Job) *Shape {
	rules := &allotv1.Constraints{Affinity: affinityTerms(k.Affinity, job), AntiAffinity: affinityTerms(k.AntiAffinity, job)}
	if len(k.NodeSelector) > 0 {
		rules.NodeSelectors = onNodes(requirements(k.NodeSelector)...)
	}
	for _, wish := range requirements(k.PreferNodes) {
		term := &allotv1.NodeSelectorTerm{Labels: []*allotv1.Requirement{wish}}
		rules.NodePreferences = append(rules.NodePreferences, &allotv1.NodePreference{Weight: 1, Term: term})
	}
	for _, t := range k.Tolerations {
		rules.Tolerations = append(rules.Tolerations, t.tolerated())
	}
	for _, port := range k.HostPorts {
		rules.Claims = append(rules.Claims, &allotv1.Claim{Name: "port/" + strconv.Itoa(int(port)), Exclusive: true})
	}
	for _, s := range k.Spread {
		rules.Spread = append(rules.Spread, &allotv1.TopologySpread{
			Pods: selectPods(s.Labels, job), TopologyKey: cmp.Or(s.TopologyKey, HostLabel), MaxSkew: max(1, int32(s.MaxSkew)), Preferred: bool(s.Preferred),
		})
	}
	return newShape(k.Resources, rules)
}

func affinityTerms(entries []affinityEntry, job *Job) (terms []*allotv1.PodAffinityTerm) {
	for _, e := range entries {
		terms = append(terms, &allotv1.PodAffinityTerm{
			Pods: selectPods(e.Labels, job), TopologyKey: cmp.Or(e.TopologyKey, HostLabel), Weight: int32(e.Weight),
		})
	}
	return terms
}

func selectPods(labels map[string]oneOrMore[string], job *Job) *allotv1.PodSelector {
	if len(labels) == 0 {
		return podsOf(job)
	}
	return &allotv1.PodSelector{AllNamespaces: true, Labels: requirements(labels)}
}

func requirements(labels map[string]oneOrMore[string]) (all []*allotv1.Requirement) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if values := labels[key]; len(values) > 0 {
			all = append(all, in(key, values...))
		} else {
			all = append(all, &allotv1.Requirement{Key: key, Operator: allotv1.Operator_OPERATOR_EXISTS})
		}
	}
	return all
}
