package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/mock"
)

func allot(tb testing.TB, args ...string) *testprocess.Process {
	tb.Helper()
	return testprocess.Start(tb, testprocess.Program(tb, "cmd/allot"), args...)
}

// core is `allot core` with its default settings, on ports of its own.
type core struct {
	*testprocess.Process
	tb         testing.TB
	grpc, http string
}

func startCore(tb testing.TB, args ...string) *core {
	tb.Helper()
	c := &core{tb: tb, grpc: testprocess.FreeAddress(tb), http: testprocess.FreeAddress(tb)}
	c.Process = allot(tb, append([]string{"core", "--listen", c.grpc, "--http", c.http}, args...)...)
	c.AwaitListener(c.http)
	return c
}

// crash kills the core and starts it again.
func (c *core) crash() {
	c.tb.Helper()
	c.Kill()
	c.Process = c.Again()
	c.AwaitListener(c.http)
}

func (c *core) get(path string) ([]byte, error) { return get(c.tb, "http://"+c.http+path) }

func get(tb testing.TB, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}

func (c *core) getJSON(path string, into any) error {
	body, err := c.get(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func startMock(tb testing.TB, cores string, args ...string) *testprocess.Process {
	tb.Helper()
	return allot(tb, append([]string{"mock", "--json", "--core", cores}, args...)...)
}

// summaryOf waits for a mock's summary, which may show no wrong decision.
func summaryOf(tb testing.TB, p *testprocess.Process) (summary mock.Summary) {
	tb.Helper()
	p.Await(`(?m)^}$`)
	if err := json.Unmarshal([]byte(p.Stdout()), &summary); err != nil {
		tb.Fatal(err)
	}
	if len(summary.Faults) > 0 {
		tb.Fatalf("the core made wrong decisions:\n%s", strings.Join(summary.Faults, "\n"))
	}
	return summary
}

func writeFile(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// eventually fails the test unless check comes to pass.
func eventually(tb testing.TB, check func() error) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
	}
}

// queue is a queue as the REST API shows it.
type queue struct {
	Name      string           `json:"queuename"`
	Allocated map[string]int64 `json:"allocatedResource"`
	Pending   map[string]int64 `json:"pendingResource"`
	Children  []queue          `json:"children"`
}

func (c *core) root() (root queue, err error) {
	err = c.getJSON("/ws/v1/partition/default/queues", &root)
	return root, err
}

// agreesWith compares the core's books with the mock's, and has the core recount its own. Each pod must ask for "pods: 1".
func (c *core) agreesWith(summary mock.Summary) error {
	root, err := c.root()
	if err != nil {
		return err
	}
	var milliCores int64
	for _, q := range summary.Queues {
		milliCores += q.Use["vcore"]
	}
	got := [...]int64{root.Allocated["pods"], root.Pending["pods"], root.Allocated["vcore"]}
	if want := [...]int64{int64(summary.Running), int64(summary.Waiting), milliCores}; got != want {
		return fmt.Errorf("the running pods, waiting pods and millicores are %v in the core and %v in the mock", got, want)
	}
	var health struct{ Healthy bool }
	body, err := c.get("/ws/v1/scheduler/healthcheck")
	if err != nil || json.Unmarshal(body, &health) != nil || !health.Healthy {
		return errors.Join(fmt.Errorf("the core is not healthy: %s", body), err)
	}
	return nil
}
