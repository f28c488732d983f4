package ui_test

import (
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

func wantPage(t *testing.T, address string, wantCode int, texts ...string) {
	t.Helper()
	header, code, body := get(t, address)
	if code != wantCode || !strings.HasSuffix(body, "</html>\n") || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("%s answers %d, want %d, with %v:\n%s", address, code, wantCode, header, body)
	}
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(body), text) {
			t.Errorf("%s lacks %q:\n%s", address, text, body)
		}
	}
}

var reference = regexp.MustCompile(`<(?:a|link|script|img)\b[^>]*? (?:href|src)="([^"]*)"`)

func TestPages(t *testing.T) {
	t.Parallel()
	c, _ := startCluster(t)
	base := c.url + "/ui/default/"

	t.Run("every kind of link leads to a page of this gateway", func(t *testing.T) {
		from, _ := url.Parse(base)
		followed := map[string]bool{}
		for _, page := range samplePages {
			wantPage(t, base+page, http.StatusOK)
			_, _, body := get(t, base+page)
			for _, found := range reference.FindAllStringSubmatch(body, -1) {
				to, err := from.Parse(html.UnescapeString(found[1]))
				if err != nil || to.Host != from.Host {
					t.Fatalf("%q refers to %s", page, found[1])
				}
				if kind := to.Path + regexp.MustCompile(`=[^&]*`).ReplaceAllString(to.RawQuery, ""); !followed[kind] {
					followed[kind] = true
					if _, code, _ := get(t, to.String()); code != http.StatusOK {
						t.Errorf("%q links to %s, which answers %d", page, to, code)
					}
				}
			}
		}
		if len(followed) < len(samplePages) {
			t.Errorf("found only the links %v", followed)
		}
	})

	t.Run("a bad address says what is wrong", func(t *testing.T) {
		wantPage(t, c.url+"/no/such/page", http.StatusNotFound, "no page at this address", `<base href="./../../ui/default/">`)
		wantPage(t, c.url+"/ui/other/nodes", http.StatusNotFound, "no partition named other")
		wantPage(t, c.url+"/ui/other/users", http.StatusNotFound, "no partition named other")
		wantPage(t, base+"application?id=%ff", http.StatusNotFound, "Application not found")
		wantPage(t, base+"queue?name=root.nowhere", http.StatusNotFound, "Not found")
		wantPage(t, base+"applications?state=asleep", http.StatusBadRequest, "use active, waiting")
		wantPage(t, base+"nodes?resource=vcore&bucket=x", http.StatusBadRequest, "from 0 to 9")
		wantPage(t, base+"events?type=job", http.StatusBadRequest, "not a type of event")
		wantPage(t, base+"explain", http.StatusBadRequest, "Name a pod")
		wantPage(t, base+"nodes?page=99999999999999", http.StatusOK, "Past the end of 60", `href="nodes?page=2" rel="prev"`)
		wantPage(t, base+"nodes?page=-1", http.StatusOK, "1–50 of 60")
	})

	t.Run("older events follow on", func(t *testing.T) {
		_, _, latest := get(t, base+"events")
		before := regexp.MustCompile(`href="(events\?before=(\d+))" rel="next"`).FindStringSubmatch(latest)
		_, _, older := get(t, base+before[1])
		if row := `data-key="` + before[2] + `"`; !strings.Contains(latest, row) || strings.Contains(older, row) || strings.Count(older, "<tr") != 100 {
			t.Errorf("event %s does not divide the pages:\n%s", before[2], older)
		}
	})

	t.Run("the configuration has its rules and text", func(t *testing.T) {
		wantPage(t, base+"configuration", http.StatusOK, "allow groups staff", "under <b>fixed</b>", "name: nightly")
	})
}

func TestAPartitionThatHasNotSyncedIsNeverShownEmpty(t *testing.T) {
	t.Parallel()
	c := startCore(t)
	conn, err := transport.DialOptions{}.Dial(c.grpc)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	session, err := allotv1.NewSchedulerServiceClient(conn).Session(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// A shim that says Hello, and then only that it is alive.
	go func() {
		update := &allotv1.Update{Kind: &allotv1.Update_Hello{Hello: &allotv1.Hello{ShimId: "slow", ProtocolVersion: 1}}}
		for session.Send(&allotv1.SessionRequest{Updates: []*allotv1.Update{update}}) == nil {
			update = &allotv1.Update{Kind: &allotv1.Update_Heartbeat{Heartbeat: &allotv1.Heartbeat{}}}
			time.Sleep(time.Second)
		}
	}()
	c.await("/ui/default/health", "Syncing")
	for _, page := range []string{"", "queues", "applications", "nodes", "users", "explain?name=x"} {
		wantPage(t, c.url+"/ui/default/"+page, http.StatusServiceUnavailable, "<h1>Syncing</h1>")
	}
}

func TestAGatewayWithoutItsCoreSaysSo(t *testing.T) {
	t.Parallel()
	web := testprocess.FreeAddress(t)
	testprocess.Start(t, testprocess.Program(t, "cmd/allot"), "gateway", "--core", testprocess.FreeAddress(t), "--http", web).AwaitListener(web)
	wantPage(t, "http://"+web, http.StatusServiceUnavailable, "The core does not answer", "--core")
}

func TestPagesOutlastEventsAndChecksBeingOff(t *testing.T) {
	t.Parallel()
	c := startCore(t, "--settings", writeFile(t, "event.trackingEnabled: false\nhealth.checkInterval: 0s\n"))
	c.mock(writeFile(t, "nodes: [{name: n, resources: {cpu: 1}}]"))
	c.await("/", "1 node")
	wantPage(t, c.url+"/ui/default/node?name=n", http.StatusOK, "No pod runs here")
	wantPage(t, c.url+"/ui/default/events", http.StatusNotFound, "event.trackingEnabled")
	wantPage(t, c.url+"/ui/default/health", http.StatusOK, "health.checkInterval")
	wantPage(t, c.url+"/ui/default/configuration", http.StatusOK, "<dt>event.trackingEnabled</dt><dd>false</dd>")
}

func TestARefusedConfigurationShowsOnTheOverview(t *testing.T) {
	t.Parallel()
	queues := writeFile(t, "partitions: [{name: default, queues: [{name: root}]}]")
	c := startCore(t, "--config", queues)
	c.mock(writeFile(t, "nodes: [{name: n, resources: {cpu: 1}}]"))
	if err := os.WriteFile(queues, []byte("partitions: [{name: default, qeues: []}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	// The core may see the file empty first, and refuse that too.
	c.await("/ui/default/configuration", "unknown key")
	c.await("/", "Failing health checks</a>: Configuration")
	wantPage(t, c.url+"/ui/default/configuration", http.StatusOK, "A later configuration was refused", `"qeues"`)
	wantPage(t, c.url+"/ui/default/health", http.StatusOK, "checks failing")
}
