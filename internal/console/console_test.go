package console_test

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/internal/console"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func TestACoreThatIsSlowToAnswerIsWaitedFor(t *testing.T) {
	t.Parallel()
	proxy := testprocess.NewProxy(t, qt.Start(t, server.Options{}).Addr)
	proxy.Set(testprocess.Faults{StallReplies: true})
	conn := qt.Must(transport.DialOptions{}.Dial(proxy.Addr()))(t)
	defer conn.Close()
	client := allotv1.NewQueryServiceClient(conn)
	// This returns when the first attempt to connect has timed out. The next meets that failure too.
	if _, err := client.ListSessions(t.Context(), &allotv1.ListSessionsRequest{}); err == nil {
		t.Fatal("the core answered")
	}
	defer time.AfterFunc(100*time.Millisecond, func() { proxy.Set(testprocess.Faults{}) }).Stop()
	qt.Must(console.Open(t.Context(), console.Options{Client: client}))(t)
}
