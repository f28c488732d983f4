package querytest

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Gi is a gibibyte.
const Gi = 1 << 30

// Updates parses one update a line, in protobuf's text format. It panics on a bad one.
func Updates(format string, args ...any) (updates []*allotv1.Update) {
	for line := range strings.Lines(strings.TrimSpace(fmt.Sprintf(format, args...))) {
		update := &allotv1.Update{}
		if err := prototext.Unmarshal([]byte(line), update); err != nil {
			panic(fmt.Sprintf("%s: %v", line, err))
		}
		updates = append(updates, update)
	}
	return updates
}

// Synced ends a snapshot.
func Synced() []*allotv1.Update { return Updates("synced {}") }

// Configure replaces the queues, and the settings with pairs of key and value.
func Configure(queues string, settings ...string) []*allotv1.Update {
	configuration := &allotv1.Configuration{QueuesYaml: queues, Settings: map[string]string{}}
	for i := 0; i < len(settings); i += 2 {
		configuration.Settings[settings[i]] = settings[i+1]
	}
	return []*allotv1.Update{{Kind: &allotv1.Update_Configuration{Configuration: configuration}}}
}

// Node has 2Gi a core, room for 110 pods, and labels given as key=value.
func Node(name string, cores int64, labels ...string) []*allotv1.Update {
	node := &allotv1.Node{Name: name, Capacity: map[string]int64{"vcore": 1000 * cores, "memory": 2 * Gi * cores, "pods": 110}, Labels: map[string]string{}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		node.Labels[key] = value
	}
	return []*allotv1.Update{{Kind: &allotv1.Update_Node{Node: node}}}
}

// Shape asks for 1Gi and some thousandths of a core, which are also its ID.
func Shape(millicores uint64) []*allotv1.Update {
	shape := &allotv1.Shape{Id: millicores, Resources: map[string]int64{"vcore": int64(millicores), "memory": Gi, "pods": 1}}
	return []*allotv1.Update{{Kind: &allotv1.Update_Shape{Shape: shape}}}
}

// Job is an application with pods of one [Shape], whose keys are its ID, a dash and a number from 1.
type Job struct {
	ID, Queue string
	// User is mara, of the group research, unless it is set.
	User       string
	Pods       int
	Millicores uint64
	// Node, if set, is where the pods already run.
	Node string
}

// Updates declares the job.
func (j Job) Updates() []*allotv1.Update {
	application := &allotv1.Application{Id: j.ID, Queue: j.Queue, User: j.User, Tags: map[string]string{"namespace": "team"}}
	if j.User == "" {
		application.User, application.Groups = "mara", []string{"research"}
	}
	updates := append(Shape(j.Millicores), &allotv1.Update{Kind: &allotv1.Update_Application{Application: application}})
	labels := []string{"app=" + j.ID, "batch.kubernetes.io/job-name=" + j.ID, "queue=" + j.Queue}
	for i := range j.Pods {
		key := fmt.Sprintf("%s-%d", j.ID, i+1)
		updates = append(updates, &allotv1.Update{Kind: &allotv1.Update_Pod{Pod: &allotv1.Pod{
			Key: key, Name: "pod-" + key, Namespace: "team", Labels: labels, ApplicationId: j.ID, ShapeId: j.Millicores, Node: j.Node,
		}}})
	}
	return updates
}

// End removes the job and its pods.
func (j Job) End() []*allotv1.Update { return Updates("remove_application {id: %q}", j.ID) }

// OpenQueues returns a default partition that anyone may submit to, with the children of root in YAML's flow style.
func OpenQueues(children string) string {
	return "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [" + children + "]}]}]"
}
