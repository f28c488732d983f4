package access

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// Wildcard stands for everybody.
const Wildcard = "*"

// ValidName reports whether a name has the usual form of a user's or a group's: a letter or _,
// then letters, digits and : # / _ . @ -, and perhaps a final $.
func ValidName(name string) bool {
	name = strings.TrimSuffix(name, "$")
	for i, c := range []byte(name) {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_'
		if !letter && (i == 0 || strings.IndexByte("0123456789:#/.@-", c) < 0) {
			return false
		}
	}
	return name != ""
}

// ACL admits some users and the members of some groups. The zero ACL admits nobody.
type ACL struct {
	everybody     bool
	users, groups []string // Sorted.
}

// ParseACL reads comma-separated users and, after a space, comma-separated groups. A list that is
// only the wildcard admits everybody; within a longer list the wildcard is a name like any other.
func ParseACL(text string) (ACL, error) {
	lists := strings.Fields(text)
	if len(lists) > 2 {
		return ACL{}, errors.New(`an ACL is users, a space, then groups, with no space after a comma, as in "ana,raj ops"`)
	}
	if len(lists) == 1 && strings.IndexFunc(text, unicode.IsSpace) == 0 {
		lists = []string{"", lists[0]}
	}
	if slices.Contains(lists, Wildcard) {
		return ACL{everybody: true}, nil
	}
	lists = append(lists, "", "")
	return ACL{users: splitNames(lists[0]), groups: splitNames(lists[1])}, nil
}

func splitNames(list string) []string {
	return slices.Sorted(strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }))
}

// Allows reports whether the ACL names the user, or one of the user's groups.
func (a ACL) Allows(user User) bool {
	return a.everybody || holds(a.users, user.Name) ||
		slices.ContainsFunc(user.Groups, func(group string) bool { return holds(a.groups, group) })
}

func holds(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// AllowsEverybody reports whether the ACL is the wildcard.
func (a ACL) AllowsEverybody() bool { return a.everybody }

// AllowsAnybody reports whether there is a user whom the ACL admits.
func (a ACL) AllowsAnybody() bool { return a.everybody || len(a.users)+len(a.groups) > 0 }

// Names returns the users and the groups that the ACL lists. The caller must not change them.
func (a ACL) Names() (users, groups []string) { return a.users, a.groups }
