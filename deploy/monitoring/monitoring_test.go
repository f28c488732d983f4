// Package monitoring_test checks the dashboard and the alert rules with a real Prometheus.
package monitoring_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/gateway"
	"github.com/allot-scheduler/allot/internal/testprocess"
	shimmetrics "github.com/allot-scheduler/allot/shims/k8s/metrics"
)

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v: install Prometheus, as with `apt-get install prometheus`", err)
	}
	return path
}

func TestAlertsFireOnlyWhenTheyShould(t *testing.T) {
	if output, err := exec.Command(program(t, "promtool"), "test", "rules", "alerts_test.yaml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// holder is a gang that is owed a member. The demo holds room only now and then.
const holder = `
application {id: "g" user: "u" tags {key: "namespace" value: "x"} gang {task_groups {name: "w" min_members: 2 shape_id: 1}}}
pod {key: "g-1" application_id: "g" shape_id: 1 task_group: "w"}`

// startPrometheus scrapes the demo, a core that holds room, and the registry of a Kubernetes shim that has done nothing.
func startPrometheus(t *testing.T) (address string) {
	t.Helper()
	web := testprocess.FreeAddress(t)
	demo := testprocess.Start(t, testprocess.Program(t, "cmd/allot"), "demo", "--listen", "127.0.0.1:0", "--http", web)
	demo.AwaitListener(web)
	holding := qt.Start(t, server.Options{})
	holding.Connect(t, "", qt.Node("n", 1), qt.Shape(1), qt.Updates(holder))
	second := httptest.NewServer(qt.Must(gateway.New(gateway.Options{Client: holding.Client}))(t))
	t.Cleanup(second.Close)
	shim := httptest.NewServer(promhttp.HandlerFor(shimmetrics.New().Registry, promhttp.HandlerOpts{}))
	t.Cleanup(shim.Close)

	dir, address := t.TempDir(), testprocess.FreeAddress(t)
	// A scrape may take no longer than its interval, so that leaves room for a slow machine.
	config := fmt.Sprintf(`
global: {scrape_interval: 3s, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs:
  - {job_name: core, metrics_path: /ws/v1/metrics, static_configs: [{targets: [%q, %q]}]}
  - {job_name: shim, static_configs: [{targets: [%q]}]}
`, qt.Must(filepath.Abs("alerts.yaml"))(t), web, second.Listener.Addr(), shim.Listener.Addr())
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	testprocess.Start(t, program(t, "prometheus"), "--config.file", filepath.Join(dir, "prometheus.yaml"),
		"--storage.tsdb.path", dir, "--web.listen-address", address, "--scrape.discovery-reload-interval", "100ms").AwaitListener(address)
	return address
}

type data struct {
	Result []json.RawMessage
	Groups []struct {
		Rules []struct{ Name, Query, Health string }
	}
}

// ask returns no data while Prometheus starts.
func ask(t *testing.T, address, path string) data {
	t.Helper()
	response, err := http.Get("http://" + address + "/api/v1/" + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  data
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); response.StatusCode != http.StatusServiceUnavailable && (err != nil || answer.Error != "") {
		t.Fatalf("%s: %v %s", path, err, answer.Error)
	}
	return answer.Data
}

func TestEveryQueryFindsSeriesInARealPrometheus(t *testing.T) {
	address := startPrometheus(t)
	expectSeries := func(query string) {
		t.Helper()
		qt.Eventually(t, "there is a result of "+query, func() bool { return len(ask(t, address, "query?query="+url.QueryEscape(query)).Result) > 0 })
	}
	expectSeries("count(max_over_time(up[1h]) == 1) == 3")
	metricName := regexp.MustCompile(`\b(allot|yunikorn)_\w+`)

	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(qt.Must(os.ReadFile("dashboard.json"))(t), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels: ", err)
	}
	variables := strings.NewReplacer("$queue", ".*", "$resource", "vcore", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			expectSeries(variables.Replace(target.Expr))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); parts != nil {
			expectSeries(fmt.Sprintf("count(count by (%s) (%s)) > 1", parts[2], parts[1]))
		}
	}

	for i, rule := range ask(t, address, "rules").Groups[0].Rules {
		qt.Eventually(t, rule.Name+" has been evaluated without an error", func() bool { return ask(t, address, "rules").Groups[0].Rules[i].Health == "ok" })
		for _, name := range metricName.FindAllString(rule.Query, -1) {
			expectSeries(name)
		}
	}
}
