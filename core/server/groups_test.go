package server_test

import (
	"fmt"
	"net"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/core/server/servertest"
)

// forGroup is a file in which only a group may submit.
func forGroup(group, resolver string) string {
	return fmt.Sprintf("partitions: [{name: default, usergroupresolver: {type: %q}, queues: [{name: root, queues: [{name: a, submitacl: ' %s'}]}]}]", resolver, group)
}

func TestAnApplicationRunsOnceItsGroupsAreFound(t *testing.T) {
	me, err := user.Current()
	check(t, err)
	group, err := user.LookupGroupId(me.Gid)
	check(t, err)
	mine, strangers := app("mine"), app("stranger's")
	mine.User, strangers.User = me.Username, group.Name+"-is-no-user"
	mine.Gang = &pb.Gang{TaskGroups: []*pb.TaskGroup{{Name: "g", MinMembers: 2, ShapeId: 1}}}
	member := pod("p", "mine")
	member.TaskGroup = "g"

	// The applications come before it is known which resolver to ask.
	hello := configured(badQueues)
	hello.Features = []pb.Feature{pb.Feature_FEATURE_GANGS}
	core := start(t, server.Options{})
	s := ready(t, core.Addr, hello, node("n", 9), strangers, pod("refused", "stranger's"), mine, member)
	s.configure(&pb.Configuration{QueuesYaml: forGroup(group.Name, "os")})
	if got := next(s, (*pb.Decision).GetGangPlacement); got.ApplicationId != "mine" {
		t.Errorf("got %v", got)
	}
	eventually(t, "the stranger is told why", func() bool {
		got, _ := explain(t, core, "refused")
		return strings.Contains(got.Reason.String(), "finding the groups")
	})
	s.wantNoPlacement()
}

func TestAStalledDirectoryHoldsUpNobodyElseAndIsAskedAgain(t *testing.T) {
	directory, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer directory.Close()
	check(t, directory.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	secrets, clock := t.TempDir(), servertest.NewClock()
	host, port, _ := net.SplitHostPort(directory.Addr().String())
	for key, value := range map[string]string{"Host": host, "Port": port, "BindUser": "u", "BindPassword": "p", "BaseDN": "dc=test", "Filter": "(uid=%s)"} {
		rewrite(t, filepath.Join(secrets, key), value)
	}
	core := start(t, server.Options{LDAPDirectory: secrets, Clock: clock})
	supplied := app("supplied")
	supplied.Groups = []string{"ana"}
	s := ready(t, core.Addr, configured(forGroup("ana", "ldap")), node("n", 9),
		app("job"), pod("waits", "job"), app("removed"), supplied, pod("runs", "supplied"), &pb.RemoveApplication{Id: "removed"})
	s.wantPlaced("runs")
	hangUp := func() {
		conn, err := directory.Accept()
		check(t, err)
		check(t, conn.Close())
	}
	hangUp()
	eventually(t, "the pod is told of the failure", func() bool {
		got, _ := explain(t, core, "waits")
		return strings.Contains(got.Reason.String(), "LDAP")
	})
	clock.Advance(30 * time.Second)
	hangUp()

	s.configure(&pb.Configuration{QueuesYaml: forGroup("ana", "")})
	s.wantPlaced("waits")
	s.send(pod("orphan", "removed"))
	contains(t, next(s, (*pb.Decision).GetRejection).Reason, "not declared")
}
