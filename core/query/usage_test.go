package query_test

import (
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
)

func TestUsersAreSearchedAndPagedWithAllTheirQueues(t *testing.T) {
	c := qt.Start(t, server.Options{})
	c.Connect(t, qt.OpenQueues("{name: a}, {name: b, limits: [{limit: l, users: [idle, bo], maxapplications: 3}]}"), qt.Node("n", 10),
		qt.Job{ID: "1", Queue: "root.a", User: "bo", Pods: 1, Millicores: 1000}.Updates(),
		qt.Job{ID: "2", Queue: "root.b", User: "bo", Pods: 1, Millicores: 1000}.Updates(),
		qt.Job{ID: "3", Queue: "root.a", User: "al", Pods: 1, Millicores: 1000}.Updates())
	type request = allotv1.ListUsersRequest
	for r, want := range map[*request]string{
		{}:                    "al[3] bo[1 2] idle[] /3",
		{Offset: 1, Limit: 1}: "bo[1 2] /3",
		{Offset: 3}:           "/3",
		{Search: "L"}:         "al[3] idle[] /2",
	} {
		equal(t, r.String(), listed(qt.Must(chunks(c.Client.ListUsers(t.Context(), r)))(t), (*allotv1.ListUsersResponse).GetUsers,
			func(u *allotv1.UserUsage) string {
				return fmt.Sprint(u.GetName(), u.GetQueues().GetRunningApplications())
			}), want)
	}
}
