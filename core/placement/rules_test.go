package placement_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/config"
	"github.com/allot-scheduler/allot/core/placement"
)

// tree admits everybody, except below root.private, which admits ana.
type tree map[string]placement.Queue

func (t tree) Queue(path string) (placement.Queue, bool) {
	queue, ok := t[path]
	return queue, ok
}

func (tree) MaySubmit(path string, user access.User) bool {
	return !strings.HasPrefix(path, "root.private") || user.Name == "ana"
}

func newTree() tree {
	return tree{
		"root": {}, "root.a": {Leaf: true}, "root.teams": {}, "root.teams.ml": {Leaf: true},
		"root.private": {}, "root.private.x": {Leaf: true}, "root.old": {Leaf: true, Draining: true},
		"root.gone": {Draining: true}, "root.gone.dynamic": {Leaf: true}, placement.RecoveryQueue: {Leaf: true},
	}
}

func rules(t testing.TB, list string) placement.Rules {
	c, err := config.Parse([]byte("partitions: [{queues: [{name: a}, {name: teams, parent: true}], placementrules: [" + list + "]}]"))
	if err != nil {
		t.Fatal(err)
	}
	return c.Partitions[0].Rules
}

func request(queue string) placement.Request {
	return placement.Request{
		Queue: queue,
		User:  access.User{Name: "Li.Wei", Groups: []string{"dev", "ops"}},
		Tags:  map[string]string{"namespace": "ML", "Parent": "root.teams", "version": "v1.2", "empty": ""},
	}
}

const (
	create = "{name: provided, create: true}"
	orA    = ", {name: fixed, value: a}"
)

func TestPlace(t *testing.T) {
	filtered := func(filter string) string { return "{name: user, create: true, filter: {" + filter + "}}" + orA }
	const passed, skipped = "root.li_dot_wei", "root.a"
	for _, c := range []struct{ rules, queue, want string }{
		{"", "a", "root.a"},
		{"", "root.Teams.ML", "root.teams.ml"},
		{"", "root.gone.dynamic", "root.gone.dynamic"},
		{create, "root.teams.new.leaf", "root.teams.new.leaf"},
		{create, "teams.ml", "root.teams_dot_ml"},
		{create, "Root.a", "root.root_dot_a"},
		{"{name: provided, parent: {name: fixed, value: teams}}", "ml", "root.teams.ml"},
		{"{name: provided, parent: {name: tag, value: absent}}", "root.a", "root.a"},
		{"{name: TAG, value: NameSpace, parent: {name: tag, value: parent}}", "", "root.teams.ml"},
		{"{name: tag, value: version, create: true}", "", "root.v1_dot_2"},
		{"{name: user, create: true, parent: {name: fixed, value: New.People, create: true}}", "", "root.new.people.li_dot_wei"},
		{"{name: user, create: true, parent: {name: fixed, value: root}}", "", "root.li_dot_wei"},
		{"{name: fixed, value: rooted, create: true}", "", "root.rooted"},

		{"{name: tag, value: empty, create: true}" + orA, "", "root.a"},
		{"{name: user, create: true, parent: {name: tag, value: version}}" + orA, "", "root.a"},
		{create + orA, "teams", "root.a"},
		{create + orA, "old", "root.a"},
		{create + orA, "root.private.x", "root.a"},
		{create + orA, "root.private.new", "root.a"},
		{create + orA, "@Recovery@", "root.a"},

		{filtered("users: [Li.Wei, ana]"), "", passed},
		{filtered("users: [li.wei]"), "", skipped},
		{filtered("users: [ana], groups: [ops]"), "", passed},
		{filtered(`users: ["W.i$"]`), "", passed},
		{filtered(`groups: ["^ev"]`), "", skipped},
		{filtered(`users: ["Li.*", ana]`), "", skipped},
		{filtered("type: Deny, groups: [ops]"), "", skipped},
		{filtered("type: deny, groups: [ml]"), "", passed},
		{filtered("type: deny"), "", skipped},
	} {
		if got, err := rules(t, c.rules).Place(request(c.queue), newTree()); err != nil || got != c.want {
			t.Errorf("%s with %q: got %q, %v; want %s", c.rules, c.queue, got, err, c.want)
		}
	}
}

func TestRefusalSaysWhy(t *testing.T) {
	for _, c := range []struct{ rules, queue, want string }{
		{"", "new", "no placement rule matched: rule 1 (provided): root.new does not exist, and the rule does not create queues; " +
			"default queue: root.default does not exist"},
		{"{name: provided}, {name: user, filter: {users: [ana]}}, {name: user, parent: {name: tag, value: team}}", "",
			`rule 1 (provided): the application names no queue; rule 2 (user): the filter leaves out user "Li.Wei"; ` +
				`rule 3 (user), in its parent rule: the application has no tag "team"`},
		{"", "teams", "root.teams is a parent queue"},
		{"", "old", "root.old is draining"},
		{"", "root.private.x", `user "Li.Wei" may not submit to root.private.x`},
		{create, "root.@recovery@.x", "nobody can submit to root.@recovery@"},
		{create + orA, "two words", `"two words" is not 1 to 64 of a-z A-Z 0-9 _ : # / @ -, and later rules are not tried`},
		{create + orA, strings.Repeat("x", 65), "is not 1 to 64"},
		{create + orA, "root.", "is not 1 to 64"},
		{create + orA, "root" + strings.Repeat(".x", placement.MaxDepth), "more than 100 levels"},
		{create + orA, "root.a.b.c", "root.a is a leaf"},
		{create + orA, "root.gone.new", "no queue can be created below it"},
		{"{name: user, parent: {name: provided}}" + orA, "a", "root.a is a leaf"},
	} {
		if got, err := rules(t, c.rules).Place(request(c.queue), newTree()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %.20q: got %q, %v; want %s", c.rules, c.queue, got, err, c.want)
		}
	}
}

func TestTheDefaultQueueIsTheLastResort(t *testing.T) {
	for queue, want := range map[placement.Queue]string{{Leaf: true}: "root.default", {}: "", {Leaf: true, Draining: true}: ""} {
		queues := newTree()
		queues[placement.DefaultQueue] = queue
		if got, err := rules(t, "").Place(request("new"), queues); got != want || (err == nil) != (want != "") {
			t.Errorf("with %+v: got %q, %v", queue, got, err)
		}
	}
}

func TestDescribe(t *testing.T) {
	got := rules(t, `{name: tag, value: Team, create: true, filter: {type: deny, users: [raj, ana], groups: ["^x"]},
		parent: {name: fixed, value: root.teams}}`).Describe()
	want := []placement.Description{{
		Name:       "tag",
		Parameters: map[string]string{"tagName": "team", "create": "true"},
		Filter:     &placement.FilterDescription{Type: "deny", Users: []string{"ana", "raj"}, GroupExpression: "^x"},
		Parent: &placement.Description{
			Name: "fixed", Parameters: map[string]string{"queue": "root.teams", "qualified": "true", "create": "false"},
		},
	}, {Name: "recovery", Parameters: map[string]string{"queue": "root.@recovery@"}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzPlace checks that whatever a pod asks for, the answer is a leaf that can exist.
func FuzzPlace(f *testing.F) {
	f.Add("root.teams.x", "ana")
	f.Add("ml", "root.teams")
	chain := rules(f, "{name: provided, create: true, parent: {name: tag, value: parent, create: true}}, {name: user, create: true}")
	queues := newTree()
	f.Fuzz(func(t *testing.T, queue, text string) {
		user := access.User{Name: text}
		path, err := chain.Place(placement.Request{Queue: queue, User: user, Tags: map[string]string{"parent": text}}, queues)
		if err != nil {
			return
		}
		names := strings.Split(path, ".")
		for i, name := range names {
			q, exists := queues[strings.Join(names[:i+1], ".")]
			if placement.CheckName(name) != nil || exists && q.Leaf != (i == len(names)-1) {
				t.Fatalf("placed in %q", path)
			}
		}
		if names[0] != placement.Root || path != strings.ToLower(path) || path == placement.RecoveryQueue || !queues.MaySubmit(path, user) &&
			strings.HasPrefix(path, "root.private.") {
			t.Errorf("placed in %q", path)
		}
	})
}

func BenchmarkPlace(b *testing.B) {
	for name, list := range map[string]string{
		"provided":   "",
		"third rule": "{name: tag, value: absent}, {name: user}, {name: tag, value: namespace, parent: {name: fixed, value: teams}}",
	} {
		b.Run(name, func(b *testing.B) {
			chain, queues, r := rules(b, list), newTree(), request("root.teams.ml")
			b.ReportAllocs()
			for b.Loop() {
				if _, err := chain.Place(r, queues); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
