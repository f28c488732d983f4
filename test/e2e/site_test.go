package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/transport"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

const (
	partitionLabel = "example.com/partition"
	// siteLabel marks a site's nodes.
	siteLabel = "example.com/site"
	// oneQueue is the queue that pods go to unless they name another.
	oneQueue = "{name: default}"
)

var sites atomic.Int32

// site is one test's installation of Allot.
type site struct {
	*plane
	t   testing.TB
	ctx context.Context
	// name is that of the namespace and the scheduler, and begins those of the nodes.
	name, partition string
	nodesMade       atomic.Int32

	core *core
	shim *shim
	// started says that the core and the shim have been seen to schedule.
	started bool
}

// newSite sets up a site that shares the cluster, with the given children of root, and
// starts nothing.
func newSite(t *testing.T, queues ...string) *site {
	t.Parallel()
	s := newSiteAlone(t)
	s.partition = s.name
	s.configure(queues...)
	return s
}

// newSiteAlone sets up a site that has the whole cluster, and no configuration.
func newSiteAlone(t *testing.T) *site {
	p, err := sharedPlane()
	check(t, err)
	s := &site{plane: p, t: t, ctx: t.Context(), name: fmt.Sprint("site", sites.Add(1)), partition: "default"}
	s.createNamespace(s.name)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		check(t, p.Client.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: siteLabel + "=" + s.name}))
		check(t, p.Client.CoreV1().Pods(s.name).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
	})
	return s
}

// startSite is newSite with a core and a shim that are ready.
func startSite(t *testing.T, queues ...string) *site {
	s := newSite(t, queues...)
	s.start()
	return s
}

func (s *site) start(shimArgs ...string) {
	s.t.Helper()
	s.core = s.startCore()
	s.shim = s.startShim(shimArgs...)
	s.shim.awaitScheduling()
	s.started = true
}

func (s *site) createNamespace(name string) {
	_, err := s.Client.CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	check(s.t, err)
}

// queuesFile is a queues.yaml with the given children of root, each in YAML's flow style.
func (s *site) queuesFile(queues ...string) string {
	return fmt.Sprintf("partitions:\n- name: %s\n  queues:\n  - name: root\n    submitacl: '*'\n    queues: [%s]\n", s.partition, strings.Join(queues, ", "))
}

func (s *site) configure(queues ...string) {
	s.setConfigMap("configs", map[string]string{"queues.yaml": s.queuesFile(queues...), "health.checkInterval": "50ms"})
}

// setConfigMap creates or replaces NAME-defaults or NAME-configs.
func (s *site) setConfigMap(suffix string, data map[string]string) {
	s.t.Helper()
	configMaps := s.Client.CoreV1().ConfigMaps(s.name)
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: s.name + "-" + suffix}, Data: data}
	_, err := configMaps.Update(s.ctx, configMap, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(s.ctx, configMap, metav1.CreateOptions{})
	}
	check(s.t, err)
}

// core is a running `allot core`.
type core struct {
	*testprocess.Process
	address string
	query   allotv1.QueryServiceClient
}

func (s *site) startCore() *core {
	s.t.Helper()
	c := &core{address: testprocess.FreeAddress(s.t)}
	c.Process = testprocess.Start(s.t, testprocess.Program(s.t, "cmd/allot"), "core", "--listen", c.address, "--http", "")
	c.AwaitListener(c.address)
	conn, err := transport.DialOptions{}.Dial(c.address)
	check(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	c.query = allotv1.NewQueryServiceClient(conn)
	return c
}

// restart kills the core and starts it again.
func (c *core) restart() {
	c.Kill()
	c.Process = c.Again()
}

// shim is a running `allot-k8s shim`.
type shim struct {
	*testprocess.Process
	t testing.TB
}

// startShim starts a shim for the site. Later arguments override earlier ones.
func (s *site) startShim(args ...string) *shim {
	s.t.Helper()
	all := []string{
		"shim", "--kubeconfig", s.Kubeconfig, "--namespace", s.name, "--scheduler-name", s.name, "--leader-elect=false", "--http", "127.0.0.1:0",
	}
	if s.partition != "default" {
		all = append(all, "--partition", s.partition, "--partition-label", partitionLabel)
	}
	if !strings.Contains(strings.Join(args, " "), "--core") {
		all = append(all, "--core", s.core.address)
	}
	return &shim{t: s.t, Process: testprocess.Start(s.t, testprocess.Program(s.t, "cmd/allot-k8s"), append(all, args...)...)}
}

// restart kills the shim and starts it again.
func (s *shim) restart() {
	s.Kill()
	s.Process = s.Again()
}

// get returns the status and the text of one of the shim's pages.
func (s *shim) get(path string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.Await(`metrics at (\S+)\n`)[1]+path, nil)
	check(s.t, err)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	return response.StatusCode, strings.TrimSpace(string(text))
}

// says is nil if the readiness probe has the given text.
func (s *shim) says(want string) error {
	if _, got := s.get("/readyz"); !strings.Contains(got, want) {
		return fmt.Errorf("/readyz says %q, want %q", got, want)
	}
	return nil
}

func (s *shim) awaitScheduling() {
	s.t.Helper()
	eventually(s.t, func() error { return s.says("scheduling") })
}

func (s *shim) metric(prefix string) int {
	s.t.Helper()
	return s.series("allot_shim_" + prefix)
}

// series adds up the series whose text begins with the prefix.
func (s *shim) series(prefix string) (sum int) {
	s.t.Helper()
	_, page := s.get("/metrics")
	series := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(prefix)+`\S* (\S+)$`).FindAllStringSubmatch(page, -1)
	if series == nil {
		s.t.Fatalf("the shim has no metric %s", prefix)
	}
	for _, match := range series {
		value, err := strconv.ParseFloat(match[1], 64)
		check(s.t, err)
		sum += int(value)
	}
	return sum
}

func (s *shim) writes(kind string) int {
	s.t.Helper()
	return s.metric(`api_writes_total{kind="` + kind + `"}`)
}
