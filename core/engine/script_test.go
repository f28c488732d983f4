package engine_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/constraint"
	"github.com/allot-scheduler/allot/core/engine"
	"github.com/allot-scheduler/allot/core/resource"
)

var rewrite = flag.Bool("rewrite", false, "write what the engine does into the scripts")

// TestScripts runs the scripts in testdata, whose README describes the language.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got := (&script{t: t}).run(string(text))
			if *rewrite {
				err = os.WriteFile(file, []byte(got), 0o600)
			} else if diff := cmp.Diff(string(text), got); diff != "" {
				t.Errorf("the engine differs from the script (-want +got); if it is right, run with -rewrite:\n%s", diff)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

type script struct {
	t *testing.T
	*shim
	out     strings.Builder
	numbers map[string]int
	quiet   bool
}

// muted keeps the shim's trace out of the log, since a script is its own.
type muted struct{ *testing.T }

func (muted) Logf(string, ...any) {}

func (s *script) run(text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if strings.HasPrefix(line, "  ") {
			continue
		}
		s.out.WriteString(line + "\n")
		var block string
		for ; i+1 < len(lines) && strings.HasPrefix(lines[i+1], "|"); i++ {
			s.out.WriteString(lines[i+1] + "\n")
			block += lines[i+1][1:] + "\n"
		}
		switch {
		case strings.HasPrefix(line, "=="):
			s.shim, s.numbers = newShim(muted{s.t}, engine.Features{Eviction: true}), map[string]int{}
		case line != "" && line[0] != '#':
			line, s.quiet = strings.CutPrefix(line, "quietly ")
			for command := range strings.SplitSeq(line, "; ") {
				s.do(parseCommand(command), block)
			}
			s.pass(50*time.Millisecond, s.work)
		}
	}
	return s.out.String()
}

func (s *script) print(format string, args ...any) {
	if !s.quiet {
		fmt.Fprintf(&s.out, "  "+format+"\n", args...)
	}
}

func (s *script) work() {
	for more := true; more; s.check() {
		more = s.Schedule(1)
		for _, d := range s.take() {
			s.accept(d)
			if at := time.Duration(s.now - start); at < time.Second {
				s.print("%s", d)
			} else {
				s.print("%s %s", at.Truncate(time.Second), d)
			}
		}
	}
}

// command is a verb, its words and its key=value options.
type command struct {
	verb    string
	words   []string
	options map[string]string
}

func parseCommand(text string) command {
	fields := strings.Fields(text)
	c := command{verb: fields[0], options: map[string]string{}}
	for _, field := range fields[1:] {
		if key, value, ok := strings.Cut(field, "="); ok {
			c.options[key] = value
		} else {
			c.words = append(c.words, field)
		}
	}
	return c
}

func (c command) has(word string) bool { return slices.Contains(c.words[1:], word) }

func (c command) number(key string, otherwise int) int {
	if n, err := strconv.Atoi(c.options[key]); err == nil {
		return n
	}
	return otherwise
}

func (c command) pairs(key string) map[string]string {
	pairs := map[string]string{}
	for _, pair := range c.list(key) {
		k, v, _ := strings.Cut(pair, ":")
		pairs[k] = v
	}
	return pairs
}

func (c command) list(key string) []string {
	return strings.FieldsFunc(c.options[key], func(r rune) bool { return r == ',' })
}

func (s *script) do(c command, block string) {
	onEach := map[string]func(string){
		"node":    func(name string) { s.setNode(s.node(name, c)) },
		"remove":  s.removeNode,
		"end":     s.removePod,
		"cancel":  s.removeApp,
		"explain": s.explain,
		"resize":  func(key string) { s.change(key, func(p *engine.Pod) { p.Shape = s.shape(c) }) },
		"unblock": func(key string) { s.change(key, func(p *engine.Pod) { p.Blocked = "" }) },
		"leave":   func(key string) { s.change(key, func(p *engine.Pod) { p.LeavesAt = s.now.Add(30 * time.Second) }) },
		"refuse":  func(key string) { s.refuse(s.pod(key), "the bind failed", c.list("avoid")...) },
		"budget":  func(name string) { s.UpdateBudget(name, c.number("allows", 0)) },
		"wait":    func(text string) { s.pass(s.duration(text), s.work) },
	}
	switch c.verb {
	case "queues", "partition":
		s.load(c, block)
	case "close":
		s.Close("the partition was removed")
	case "app":
		s.declare(c)
	case "pods":
		s.addPods(c)
	case "restart":
		s.restart(c)
	case "show":
		s.show()
	default:
		if onEach[c.verb] == nil {
			s.t.Fatalf("unknown command %s", c.verb)
		}
		for _, word := range c.words {
			if word != "cordoned" {
				onEach[c.verb](word)
			}
		}
	}
}

func (s *script) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	s.must(err)
	return d
}

func (s *script) load(c command, block string) {
	if c.verb == "queues" {
		block = " placementrules: [{name: provided}]\n queues:\n - name: root\n   submitacl: '*'\n   queues:\n" + indent(block, "  ")
	}
	parsed, err := config.Parse([]byte("partitions:\n -\n" + indent(block, "  ")))
	s.must(err)
	s.configure(parsed.Partitions[0])
}

func indent(block, by string) string { return by + strings.ReplaceAll(block, "\n", "\n"+by) }

func (s *script) resources(c command) resource.Named {
	named := resource.Named{}
	for _, option := range []string{"cpu", "memory", gpu} {
		if text, ok := c.options[option]; ok {
			name := quantity.CanonicalName(option)
			value, err := quantity.Parse(name, text)
			s.must(err)
			named[name] = value
		}
	}
	return named
}

func (s *script) node(name string, c command) engine.Node {
	n := engine.Node{Name: name, Capacity: s.resources(c), Labels: c.pairs("labels"), Cordoned: c.has("cordoned")}
	n.Labels["host"] = name
	for _, key := range c.list("taint") {
		n.Taints = append(n.Taints, constraint.Taint{Key: key, Effect: constraint.NoSchedule})
	}
	if limit := c.number("volumes", 0); limit > 0 {
		n.ClaimLimits = map[string]int32{"volumes": int32(limit)}
	}
	return n
}

func (s *script) shape(c command) engine.ShapeID {
	var spec constraint.Spec
	for key, value := range c.pairs("select") {
		spec.NodeSelectors = append(spec.NodeSelectors, constraint.NodeSelector{{Labels: in(key, value)}})
	}
	for _, key := range c.list("tolerate") {
		spec.Tolerations = append(spec.Tolerations, constraint.Toleration{Key: key})
	}
	for app, topology := range c.pairs("apart") {
		spec.AntiAffinity = append(spec.AntiAffinity, constraint.AffinityTerm{Pods: podsOf(app), TopologyKey: topology})
	}
	for app, topology := range c.pairs("near") {
		spec.Affinity = append(spec.Affinity, constraint.AffinityTerm{Pods: podsOf(app), TopologyKey: topology})
	}
	for app, topology := range c.pairs("spread") {
		spec.Spread = append(spec.Spread, constraint.Spread{Pods: podsOf(app), TopologyKey: topology, MaxSkew: 1})
	}
	for _, name := range c.list("volumes") {
		spec.Claims = append(spec.Claims, constraint.Claim{Name: name, Pool: "volumes"})
	}
	return s.addShape(engine.Shape{Resources: s.resources(c), Constraints: spec})
}

func in(key, value string) []constraint.Requirement {
	return []constraint.Requirement{{Key: key, Operator: constraint.In, Values: []string{value}}}
}

func podsOf(app string) constraint.PodSelector {
	return constraint.PodSelector{AllNamespaces: true, Labels: in("app", app)}
}

func (s *script) declare(c command) {
	id := c.words[0]
	app := engine.Application{ID: id, Queue: c.options["queue"], Tags: c.pairs("tags"), User: access.User{Name: "ana", Groups: c.list("groups")}}
	if user := c.options["user"]; user != "" {
		app.User.Name = user
	}
	if c.has("unresolved") {
		app.Unresolved = "the user's groups are being looked up"
	}
	app.Quota.Max = s.resources(command{options: c.pairs("quota")})
	if groups := c.list("gang"); len(groups) > 0 {
		app.Gang = &engine.Gang{Hard: c.has("hard"), Timeout: time.Duration(c.number("timeout", 0)) * time.Second}
		for _, group := range groups {
			var name, cpu string
			var members int
			_, err := fmt.Sscan(strings.ReplaceAll(group, ":", " "), &name, &members, &cpu)
			s.must(err)
			c.options["cpu"] = cpu
			app.Gang.Groups = append(app.Gang.Groups, engine.TaskGroup{Name: name, Min: members, Shape: s.shape(c), Labels: []string{"app=" + id}})
		}
	}
	s.setApp(app)
}

func (s *script) addPods(c command) {
	id := c.words[0]
	p := engine.Pod{
		Application: id, Shape: s.shape(c), Labels: []string{"app=" + id}, Created: s.now, Priority: int32(c.number("priority", 0)),
		Node: c.options["on"], RequiredNode: c.options["requires"], TaskGroup: c.options["group"], Blocked: c.options["blocked"],
		Originator: c.has("originator"), AvoidPreemption: c.has("protected"), NeverPreempts: c.has("meek"), Budgets: c.list("budget"),
	}
	if id == "foreign" {
		p.Application = ""
	} else if s.app(id) == nil {
		s.declare(c)
	}
	for range c.number("n", 1) {
		s.numbers[id]++
		p.Key = fmt.Sprint(id, s.numbers[id])
		s.setPod(p)
	}
}

func (s *script) change(key string, edit func(*engine.Pod)) {
	p := *s.pod(key)
	edit(&p)
	s.setPod(p)
}

// restart replaces the engine. The pods listed as unbound lose their placements with the old one.
func (s *script) restart(c command) {
	for _, key := range c.list("unbound") {
		s.pod(key).Node, s.pod(key).Placement = "", 0
	}
	if slices.Contains(c.words, "backward") {
		slices.Reverse(s.apps)
		slices.Reverse(s.pods)
	}
	if slices.Contains(c.words, "forgetting") {
		for _, app := range s.apps {
			app.Memo = nil
		}
	}
	s.connect()
}

func (s *script) show() {
	queues := s.SeeQueues()
	for _, path := range slices.Sorted(maps.Keys(queues))[1:] {
		q := queues[path]
		line := fmt.Sprintf("%s uses %s", path, quantity.FormatAll(q.Used))
		for i, amount := range []map[string]int64{q.Held, q.Max, q.Guaranteed} {
			if len(amount) > 0 {
				line += fmt.Sprintf(", %s %s", []string{"holds", "max", "guaranteed"}[i], quantity.FormatAll(amount))
			}
		}
		if q.Draining {
			line += ", draining"
		}
		s.print("%s", line)
	}
	for _, user := range slices.Sorted(maps.Keys(queues["root"].Users)) {
		s.print("user %s uses %s", user, quantity.FormatAll(queues["root"].Users[user]))
	}
	var states []string
	for _, app := range s.apps {
		record, _ := s.SeeRecord(app.ID)
		states = append(states, fmt.Sprintf("%s is %s", app.ID, record.State))
	}
	s.print("%s", strings.Join(states, ", "))
}

func (s *script) explain(name string) {
	x, ok := s.Explain(name)
	if !ok {
		x, _ = s.ExplainApplication(name)
	}
	s.print("%s: %s", x.Pod, x.Reason)
	s.print("behind %d asks of its queue; holds %v; preemption helps: %t, %s", x.AsksAhead, x.HeldOn, x.PreemptionHelps, x.Preemption)
	if x.Gang != nil {
		s.print("attempt %d: %+v", x.Gang.Attempt, x.Gang.Groups)
	}
}
