package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/gateway"
)

const partition = "/ws/v1/partition/default"

// site is a gateway in front of a real core.
type site struct {
	*qt.Core
	tb   testing.TB
	url  string
	http *http.Client
	shim *qt.Shim
}

func newSite(tb testing.TB, options gateway.Options) *site {
	tb.Helper()
	s := &site{Core: qt.Start(tb, server.Options{}), tb: tb}
	options.Client = s.Client
	web := httptest.NewServer(qt.Must(gateway.New(options))(tb))
	tb.Cleanup(web.Close)
	s.url, s.http = web.URL, &http.Client{
		Transport:     &http.Transport{DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return s
}

// newBusySite has one of everything: a job at its user's limit, a gang that is owed a
// member, a finished job, a rejected one, a foreign pod, and a minute of history.
func newBusySite(t *testing.T) *site {
	t.Helper()
	s := newSite(t, gateway.Options{})
	s.shim = s.Open(t, &allotv1.Hello{
		BuildInformation: map[string]string{"buildVersion": "1.2.3"},
		Configuration: &allotv1.Configuration{
			QueuesYaml: string(qt.Must(os.ReadFile("testdata/queues.yaml"))(t)), Settings: map[string]string{"log.level": "error"},
		},
	})
	done := qt.Job{ID: "done", Queue: "root.batch", Pods: 1, Millicores: 500}
	s.shim.Apply(qt.Node("a", 8), qt.Synced(), done.Updates())
	s.shim.Apply(done.End(), qt.Job{ID: "app", Queue: "root.batch", Pods: 3, Millicores: 2000}.Updates())
	s.shim.Apply(qt.Job{ID: "lost", Queue: "root.none", User: "eve", Pods: 1, Millicores: 500}.Updates(), qt.Shape(100), qt.Updates(`
		pod {key: "daemon" shape_id: 100 node: "a" static: true}
		application {id: "gang" user: "ben" tags {key: "namespace" value: "team"} gang {task_groups {name: "workers" min_members: 2 shape_id: 500}}}
		pod {key: "gang-1" application_id: "gang" shape_id: 500 task_group: "workers" originator: true priority: 7}`))
	s.shim.Pass(time.Minute)
	qt.Eventually(t, "there is a sample", func() bool { return s.get("/ws/v1/history/apps").body != "[]\n" })
	return s
}

type answer struct {
	status int
	header http.Header
	body   string
}

// get takes headers as pairs of name and value.
func (s *site) get(path string, headers ...string) answer {
	s.tb.Helper()
	return s.do(http.MethodGet, path, "", headers...)
}

func (s *site) do(method, path, body string, headers ...string) answer {
	s.tb.Helper()
	response := s.open(method, path, body, headers...)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(qt.Must(io.ReadAll(response.Body))(s.tb))}
}

func (s *site) open(method, path, body string, headers ...string) *http.Response {
	s.tb.Helper()
	request := qt.Must(http.NewRequestWithContext(s.tb.Context(), method, s.url+path, strings.NewReader(body)))(s.tb)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.http.Do(request)
	if err != nil {
		s.tb.Fatal(err)
	}
	return response
}

// expect checks the status, and that the body has each of the parts.
func (a answer) expect(t *testing.T, status int, parts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Errorf("status %d, want %d; body %.300s", a.status, status, a.body)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			t.Errorf("the body lacks %s:\n%.2000s", part, a.body)
		}
	}
	return a
}

func (a answer) lacks(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(a.body, part) {
			t.Errorf("the body has %s:\n%.2000s", part, a.body)
		}
	}
}

func (a answer) is(t *testing.T, body string) {
	t.Helper()
	if a.body != body {
		t.Errorf("body %q, want %q", a.body, body)
	}
}

// has checks a header. An empty value means that it is absent.
func (a answer) has(t *testing.T, name, value string) answer {
	t.Helper()
	if got := a.header.Get(name); got != value {
		t.Errorf("%s is %q, want %q", name, got, value)
	}
	return a
}
