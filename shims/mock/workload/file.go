package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileSize = 8 << 20
	maxNodes    = 1_000_000
	maxFaults   = 20
)

// Load reads a workload file.
func Load(path string) (*Workload, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of a workload file. The error lists the faults, each with its line.
func Parse(path string, text []byte) (*Workload, error) {
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	r := reader{path: path, nodeNames: map[string]bool{}, jobNames: map[string]bool{}, seriesNames: map[string]bool{}, numberedJobs: map[string]bool{}}
	var w *Workload
	if entry := r.decode(text); len(r.faults) == 0 {
		w = r.workload(entry)
	}
	if len(r.faults) == 0 {
		return w, nil
	}
	slices.SortFunc(r.faults, func(a, b string) int { return cmp.Or(lineOf(a)-lineOf(b), strings.Compare(a, b)) })
	r.faults = slices.Compact(r.faults)
	if more := len(r.faults) - maxFaults; more > 0 {
		r.faults = append(r.faults[:maxFaults], fmt.Sprintf("and %d more faults", more))
	}
	return nil, errors.New(path + ": " + strings.Join(r.faults, "\n"+path+": "))
}

type reader struct {
	path                string
	faults              []string
	nodeNames, jobNames map[string]bool
	// seriesNames has "a" for a series a-1, a-2 and so on; numberedJobs has it for a lone job named like one of them.
	seriesNames, numberedJobs map[string]bool
}

func (r *reader) fail(line lineNumber, format string, args ...any) {
	r.faults = append(r.faults, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
}

var (
	lineReference = regexp.MustCompile(`\bline (\d+)`)

	// plainWords rewrites the decoder's errors, which speak of Go's types.
	plainWords = []struct {
		pattern *regexp.Regexp
		words   string
	}{
		{regexp.MustCompile(`field (.*) not found in type \w+\.(\w+)Entry`), `unknown key "$1" in the $2`},
		{regexp.MustCompile(`field (.*) already set in type .*`), `the key "$1" is there twice`},
		{regexp.MustCompile(`cannot unmarshal .* into \[\].*`), `expected a list here`},
		{regexp.MustCompile(`cannot unmarshal .* into string$`), `expected a single value here`},
		{regexp.MustCompile(`cannot unmarshal .* into .*`), `expected keys and values here`},
	}
)

func lineOf(fault string) (line int) {
	if match := lineReference.FindStringSubmatch(fault); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

func (r *reader) decode(text []byte) *workloadEntry {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	entry := &workloadEntry{}
	err := decoder.Decode(entry)
	var faults *yaml.TypeError
	switch {
	case errors.As(err, &faults):
		for _, fault := range faults.Errors {
			for _, rewrite := range plainWords {
				fault = rewrite.pattern.ReplaceAllString(fault, rewrite.words)
			}
			r.faults = append(r.faults, fault)
		}
	case err != nil && !errors.Is(err, io.EOF):
		r.faults = append(r.faults, strings.TrimPrefix(err.Error(), "yaml: "))
	case len(entry.Nodes)+len(entry.Jobs) == 0:
		r.faults = append(r.faults, "the workload has neither nodes nor jobs")
	default:
		var second located[map[string]yaml.Node]
		if _ = decoder.Decode(&second); second.line > 0 { // Whatever it holds, it would be ignored.
			r.fail(second.line, "a second YAML document begins here, and a workload is only one")
		}
	}
	return entry
}

func (r *reader) workload(e *workloadEntry) *Workload {
	w := &Workload{
		Name: filepath.Base(r.path), Partition: e.Partition, TimeScale: float64(cmp.Or(e.TimeScale, 1)), Seed: uint64(e.Seed),
		StopAt: time.Duration(e.StopAt), BindsPerSecond: float64(e.BindsPerSecond), RefusedShare: float64(e.RefusedShare.value),
		Queues: []Queues{r.queues(0, &e.Queues)},
	}
	if w.RefusedShare >= 1 {
		r.fail(e.RefusedShare.line, "refusedShare must be below 1, or no pod could ever start")
	}
	for _, reload := range e.Reloads {
		if reload.value.At == 0 || reload.value.Queues.IsZero() {
			r.fail(reload.line, "a reload needs at and queues")
		}
		w.Queues = append(w.Queues, r.queues(time.Duration(reload.value.At), &reload.value.Queues))
	}
	for _, group := range e.Nodes {
		w.Nodes = r.appendNodes(w.Nodes, group.line, &group.value)
	}
	for i, job := range e.Jobs {
		w.Series = append(w.Series, r.series(job.line, cmp.Or(job.value.Name, "job"+strconv.Itoa(i+1)), &job.value))
	}
	return w
}

func (r *reader) appendNodes(nodes []Node, line lineNumber, e *nodeEntry) []Node {
	n := e.Count.or(1)
	join, cordon, leave := time.Duration(e.Join), e.Cordon.or(Never), e.Leave.or(Never)
	switch {
	case len(e.Resources) == 0:
		r.fail(line, "a node needs resources, such as {cpu: 8, memory: 32Gi}")
	case min(cordon, leave) < join:
		r.fail(line, "a node cannot leave or be cordoned before it joins")
	case len(nodes)+n > maxNodes:
		r.fail(line, "a workload has at most %d nodes", maxNodes)
		return nodes
	}
	for i := range n {
		name := numbered(cmp.Or(e.Name, "node"), i, e.Count != nil)
		if r.nodeNames[name] {
			r.fail(line, "there is a node named %q already; give each group a name of its own", name)
			return nodes
		}
		r.nodeNames[name] = true
		labels := map[string]string{}
		for key, values := range e.Labels {
			labels[key] = values.deal(i)
		}
		node := newNode(name, e.Resources, labels)
		node.Join, node.Cordon, node.Leave = join, cordon, leave
		for _, t := range e.Taints {
			node.Taints = append(node.Taints, t.onNode())
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func numbered(name string, i int, counted bool) string {
	if counted {
		return name + "-" + strconv.Itoa(i+1)
	}
	return name
}
