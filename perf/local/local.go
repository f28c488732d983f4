// Package local is the cluster of allot-perf --local: a control plane on this machine,
// with KWOK for its kubelets, and Allot or kube-scheduler.
package local

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/allot-scheduler/allot/internal/child"
	"github.com/allot-scheduler/allot/internal/controlplane"
	"github.com/allot-scheduler/allot/internal/controlplane/objects"
	"github.com/allot-scheduler/allot/perf/config"
	"github.com/allot-scheduler/allot/perf/scenario"
)

// Options size the cluster.
type Options struct {
	Nodes int
	// QPS is each scheduler's limit on requests a second, and its burst.
	QPS int
}

// Cluster is a running local cluster.
type Cluster struct {
	*controlplane.ControlPlane
	options Options
}

// Start brings up the cluster without a scheduler. Its nodes have 32 cores and 256Gi, in three zones.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{options: options}
	return c, c.start(ctx)
}

func (c *Cluster) start(ctx context.Context) error {
	cp, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	nodes := make([]*corev1.Node, c.options.Nodes)
	for i := range nodes {
		nodes[i] = objects.Node(fmt.Sprint("node-", i), "32", "256Gi", fmt.Sprint(corev1.LabelTopologyZone, "=zone-", i%3))
	}
	if err := objects.CreateNodes(ctx, cp.Client, nodes...); err != nil {
		cp.Stop()
		return err
	}
	c.ControlPlane = cp
	return nil
}

// Renew implements [scenario.Host].
func (c *Cluster) Renew(ctx context.Context) (kubernetes.Interface, error) {
	c.Stop()
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	return c.Client, nil
}

// Serve starts one scheduler, and KWOK if pods must start. Each run has its own, since an idle
// scheduler still spends CPU on watching, and KWOK would carry a backlog into the next run.
func (c *Cluster) Serve(ctx context.Context, scheduler string, needs scenario.Needs, crashed func(error)) (stop func(), err error) {
	var running processes
	if needs.Kubelets {
		err = running.add(c.StartKWOK(ctx))
	}
	if err == nil && scheduler == config.KubeScheduler {
		err = running.add(c.StartScheduler(ctx, controlplane.SchedulerOptions{QPS: c.options.QPS}))
	} else if err == nil {
		err = c.startAllot(ctx, needs.Contest, &running)
	}
	if err != nil {
		running.stop()
		return nil, err
	}
	for _, process := range running {
		go func() {
			<-process.Done()
			lines := strings.SplitAfter(process.Log(), "\n")
			crashed(fmt.Errorf("the scheduler or KWOK has ended; its log ends with:\n%s", strings.Join(lines[max(0, len(lines)-10):], "")))
		}()
	}
	return running.stop, nil
}

type processes []*child.Process

func (p *processes) add(process *child.Process, err error) error {
	if err == nil {
		*p = append(*p, process)
	}
	return err
}

func (p processes) stop() {
	for _, process := range p {
		process.Stop()
	}
}

func (c *Cluster) startAllot(ctx context.Context, contest config.QueueFairnessCase, running *processes) error {
	coreAddress, coreErr := child.FreeAddress()
	shimAddress, shimErr := child.FreeAddress()
	if err := errors.Join(coreErr, shimErr, c.configure(ctx, contest)); err != nil {
		return err
	}
	if err := running.add(c.run("allot", "core", "--listen="+coreAddress, "--http=")); err != nil {
		return err
	}
	shim, err := c.run("allot-k8s", "shim", "--kubeconfig="+c.Kubeconfig, "--core="+coreAddress, "--http="+shimAddress,
		"--namespace="+metav1.NamespaceSystem, "--leader-elect=false")
	if err := running.add(shim, err); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	return shim.Await(ctx, func(ctx context.Context) error { return probe(ctx, "http://"+shimAddress+"/readyz") })
}

// run prefers the program that was built or unpacked together with this one.
func (c *Cluster) run(program string, args ...string) (*child.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), program))
	if err != nil {
		if path, err = exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("the program %s is neither beside allot-perf nor on the PATH; `make build` builds all three", program)
		}
	}
	return c.Run(path, args...)
}

func probe(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// configure gives Allot its client limit and its queues. A queue's fair share follows its guarantee.
func (c *Cluster) configure(ctx context.Context, contest config.QueueFairnessCase) error {
	var queues []string
	for _, queue := range contest.Queues {
		queues = append(queues, fmt.Sprintf("{name: %q, resources: {guaranteed: {%q: %d}}}", strings.TrimPrefix(queue.Name, "root."), contest.ResourceName, queue.Weight))
	}
	_, err := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Apply(ctx,
		applycorev1.ConfigMap(config.Allot+"-configs", metav1.NamespaceSystem).WithData(map[string]string{
			"kubernetes.qps":   strconv.Itoa(c.options.QPS),
			"kubernetes.burst": strconv.Itoa(c.options.QPS),
			"queues.yaml": `partitions: [{name: default, placementrules: [{name: provided, create: true}], ` +
				`queues: [{name: root, submitacl: "*", queues: [` + strings.Join(queues, ", ") + `]}]}]`,
		}), metav1.ApplyOptions{FieldManager: "allot-perf", Force: true})
	return err
}
