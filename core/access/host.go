package access

import (
	"context"
	"os/user"
)

// hostGroups asks the operating system. The primary group comes first, and a group that has no
// name goes by its number.
func hostGroups(_ context.Context, name string) ([]string, error) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil, err
	}
	ids, err := account.GroupIds()
	if err != nil {
		return nil, err
	}
	groups := []string{hostGroupName(account.Gid)}
	for _, id := range ids {
		if id != account.Gid {
			groups = append(groups, hostGroupName(id))
		}
	}
	return groups, nil
}

func hostGroupName(id string) string {
	if group, err := user.LookupGroupId(id); err == nil {
		return group.Name
	}
	return id
}
