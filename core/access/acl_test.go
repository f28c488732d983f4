package access

import (
	"strings"
	"testing"
)

func TestACLAdmits(t *testing.T) {
	users := []User{
		{Name: "ana"}, {Name: "Ana"}, {Name: "raj", Groups: []string{"dev", "ops"}}, {Name: "ops"},
		{Name: "system:serviceaccount:ci:runner"}, {Name: "li", Groups: []string{"ml.eu"}},
	}
	const everybody = "ana Ana raj ops system:serviceaccount:ci:runner li"
	for text, want := range map[string]string{
		"": "", " ": "", "*": everybody, " *": everybody, "* ops": everybody, "ana *": everybody,
		"ana,raj": "ana raj", "ana ops,ml": "ana raj", " ops": "raj", "ops": "ops", "ops ": "ops", "ana,*": "ana",
		"ana,, ": "ana", " ana  ops\n": "ana raj", "system:serviceaccount:ci:runner ml.eu": "system:serviceaccount:ci:runner li",
	} {
		acl, err := ParseACL(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		var admitted []string
		for _, user := range users {
			if acl.Allows(user) {
				admitted = append(admitted, user.Name)
			}
		}
		if got := strings.Join(admitted, " "); got != want {
			t.Errorf("%q admits %q, want %q", text, got, want)
		}
	}
}

func TestACLHasAtMostTwoLists(t *testing.T) {
	if _, err := ParseACL("ana, raj ops"); err == nil {
		t.Error("three lists were accepted")
	}
}

func FuzzParseACL(f *testing.F) {
	f.Add("ana,raj ops", "ana")
	f.Add(" *", "li")
	f.Fuzz(func(t *testing.T, text, name string) {
		acl, _ := ParseACL(text)
		if acl.Allows(User{Name: name, Groups: []string{name}}) && !strings.Contains(text, Wildcard) &&
			(name == "" || !strings.Contains(text, name)) {
			t.Errorf("%q admits %q", text, name)
		}
	})
}
