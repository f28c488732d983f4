// Package controlplane runs a real Kubernetes control plane on loopback, for tests,
// benchmarks and allot-perf. Start brings up etcd and kube-apiserver. kube-scheduler,
// kube-controller-manager and KWOK, which stands in for kubelets, start on request.
//
// The programs are fetched on first use; see programs.go. Nothing is kept: the data
// lives in a temporary directory, and no process outlives its parent.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/allot-scheduler/allot/internal/child"
)

// startLimit is generous because tests start several control planes at once on small machines.
const startLimit = 3 * time.Minute

// etcd has no authentication, so it listens on sockets in the private directory.
const etcdClients, etcdPeers = "unix://etcd-clients:0", "unix://etcd-peers:0"

// Options adjust a control plane. The zero value suits most uses.
type Options struct {
	// APIServerArgs come after the built-in arguments of kube-apiserver, and so override them.
	APIServerArgs []string
}

// ControlPlane is a running etcd and kube-apiserver. RBAC is on. Pods need no service
// account, and new nodes get no not-ready taint, so both work without any controller.
type ControlPlane struct {
	// Address is the API server's host and port.
	Address string
	// Config is an administrator's, with protobuf and no rate limit. Client uses it.
	Config *rest.Config
	Client kubernetes.Interface
	// Kubeconfig is the path of a file with the same credentials.
	Kubeconfig string

	options         Options
	dir             string
	etcd, apiServer *child.Process

	mu       sync.Mutex
	children []*child.Process
}

// Start returns once the API server takes requests. The context bounds only the start.
func Start(ctx context.Context, options Options) (_ *ControlPlane, err error) {
	dir, err := os.MkdirTemp("", "allot-control-plane-")
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{options: options, dir: dir}
	defer func() {
		if err != nil {
			cp.Stop()
		}
	}()
	if cp.Address, err = child.FreeAddress(); err != nil {
		return nil, err
	}
	if err := cp.makeCredentials(); err != nil {
		return nil, err
	}
	cp.etcd, err = cp.runProgram(ctx, "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8589934592",
		"--listen-client-urls="+etcdClients, "--advertise-client-urls="+etcdClients,
		"--listen-peer-urls="+etcdPeers, "--initial-advertise-peer-urls="+etcdPeers, "--initial-cluster=default="+etcdPeers,
		"--heartbeat-interval=20", "--election-timeout=100") // A lone member waits out one election.
	if err != nil {
		return nil, err
	}
	if err := await(ctx, cp.etcd, func(context.Context) error {
		_, err := os.Stat(filepath.Join(dir, "etcd-clients:0"))
		return err
	}); err != nil {
		return nil, err
	}
	return cp, cp.StartAPIServer(ctx)
}

func (cp *ControlPlane) makeCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	if err := errors.Join(cp.write("tls.crt", certificate), cp.write("tls.key", key), cp.write("signing.key", signingKey),
		cp.write("tokens.csv", []byte(token+",admin,admin,system:masters\n"))); err != nil {
		return err
	}
	cp.Config = &rest.Config{
		Host:            "https://" + cp.Address,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		QPS:             -1,
	}
	if cp.Client, err = kubernetes.NewForConfig(cp.Config); err != nil {
		return err
	}
	cp.Kubeconfig, err = cp.KubeconfigFor(token)
	return err
}

func (cp *ControlPlane) write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(cp.dir, name), content, 0o600)
}

// KubeconfigFor writes a kubeconfig with a token, such as a service account's, and returns its path.
func (cp *ControlPlane) KubeconfigFor(token string) (string, error) {
	const name = "local"
	path := filepath.Join(cp.dir, "kubeconfig-"+rand.Text())
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: cp.Config.Host, CertificateAuthorityData: cp.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// StartAPIServer starts the API server again after StopAPIServer, with the same address and data.
func (cp *ControlPlane) StartAPIServer(ctx context.Context) error {
	host, port, err := net.SplitHostPort(cp.Address)
	if err != nil {
		return err
	}
	cp.apiServer, err = cp.runProgram(ctx, "kube-apiserver", append([]string{
		"--etcd-servers=" + etcdClients,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port, "--endpoint-reconciler-type=none",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.96.0.0/16",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", "--allow-privileged",
		// conda-forge's etcd is too old for streamed lists. If they are offered, they fail
		// in a way that makes client-go list again and again, and never watch.
		"--feature-gates=WatchList=false",
	}, cp.options.APIServerArgs...)...)
	if err != nil {
		return err
	}
	return await(ctx, cp.apiServer, func(ctx context.Context) error {
		if err := cp.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		_, err := cp.Client.CoreV1().Namespaces().Get(ctx, corev1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

// StopAPIServer kills the API server and leaves etcd running.
func (cp *ControlPlane) StopAPIServer() { cp.apiServer.Stop() }

// PIDs returns the process IDs of etcd and the API server.
func (cp *ControlPlane) PIDs() []int { return []int{cp.etcd.PID(), cp.apiServer.PID()} }

// Run starts any program in the control plane's directory, to be stopped with it.
func (cp *ControlPlane) Run(path string, args ...string) (*child.Process, error) {
	cmd := exec.Command(path, args...)
	cmd.Dir = cp.dir
	cmd.Env = append(os.Environ(), "KWOK_WORKDIR="+cp.dir) // Or KWOK would add the user's own configuration.
	cp.mu.Lock()
	defer cp.mu.Unlock()
	process, err := child.Start(cmd, filepath.Join(cp.dir, fmt.Sprintf("%d-%s.log", len(cp.children), filepath.Base(path))))
	if err != nil {
		return nil, err
	}
	cp.children = append(cp.children, process)
	return process, nil
}

func (cp *ControlPlane) runProgram(ctx context.Context, name string, args ...string) (*child.Process, error) {
	path, err := Program(ctx, name)
	if err != nil {
		return nil, err
	}
	return cp.Run(path, args...)
}

func await(ctx context.Context, process *child.Process, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	return process.Await(ctx, ready)
}

// Stop ends every process and deletes the data.
func (cp *ControlPlane) Stop() {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	for _, process := range cp.children {
		process.Stop()
	}
	_ = os.RemoveAll(cp.dir) // What is left is in the system's temporary directory.
}
