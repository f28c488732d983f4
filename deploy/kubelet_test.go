package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/internal/testprocess"
)

// kubelet runs a release's pods as local processes. It changes in their arguments only what a
// container and the cluster's network would supply: mount paths become directories, ports and
// Service names become loopback addresses, and the service account becomes a kubeconfig.
type kubelet struct {
	*release
	pods []*pod
}

type pod struct {
	*corev1.Pod
	*testprocess.Process
	// addresses holds the loopback address of each port, by name.
	addresses pairs
	// volumes holds the directory of each volume, by name.
	volumes pairs
}

func (r *release) run() *kubelet {
	k := &kubelet{release: r}
	deployments, err := cp.Client.AppsV1().Deployments(r.namespace).List(r.t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=allot"})
	must(r.t, err)
	for _, deployment := range deployments.Items {
		k.add(deployment.Name, *deployment.Spec.Replicas, deployment.Spec.Template)
	}
	sets, err := cp.Client.AppsV1().StatefulSets(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	must(r.t, err)
	for _, set := range sets.Items {
		k.add(set.Name, *set.Spec.Replicas, set.Spec.Template)
	}
	k.refreshVolumes()
	for _, p := range k.pods {
		k.start(p)
	}
	for _, p := range k.pods {
		k.awaitProbes(p)
	}
	return k
}

func (k *kubelet) add(name string, replicas int32, template corev1.PodTemplateSpec) {
	for i := range replicas {
		spec := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: template.Spec}
		spec.Name = fmt.Sprintf("%s-%d", name, i)
		spec.Labels[appsv1.StatefulSetPodNameLabel] = spec.Name
		p := &pod{Pod: k.admit(spec), addresses: pairs{}, volumes: pairs{}}
		for _, port := range p.Spec.Containers[0].Ports {
			p.addresses[port.Name] = testprocess.FreeAddress(k.t)
			if port.Name == "webhook" && i == 0 {
				p.addresses[port.Name] = fmt.Sprint("127.0.0.1:", port.ContainerPort)
				k.routeToLoopback(name)
			}
		}
		k.pods = append(k.pods, p)
	}
}

// admit checks that the API server would take a pod, and leave it to the default scheduler.
func (k *kubelet) admit(spec *corev1.Pod) *corev1.Pod {
	admitted, err := cp.Client.CoreV1().Pods(k.namespace).Create(k.t.Context(), spec, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(k.t, err)
	if admitted.Spec.SchedulerName != corev1.DefaultSchedulerName {
		k.t.Errorf("%s is for the scheduler %s", spec.Name, admitted.Spec.SchedulerName)
	}
	return admitted
}

// routeToLoopback makes the API server find a Service on this machine, at the Service's port.
func (k *kubelet) routeToLoopback(service string) {
	const patch = `{"spec":{"type":"ExternalName","externalName":"localhost"}}`
	_, err := cp.Client.CoreV1().Services(k.namespace).Patch(k.t.Context(), service, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must(k.t, err)
}

var serviceAddress = regexp.MustCompile(`([a-z0-9-]+)\.([a-z0-9-]+)\.svc:(\d+)`)

func (k *kubelet) start(p *pod) {
	container := p.Spec.Containers[0]
	var replacements []string
	for _, mount := range container.VolumeMounts {
		replacements = append(replacements, "="+mount.MountPath, "="+p.volumes[mount.Name])
	}
	for _, port := range container.Ports {
		replacements = append(replacements, fmt.Sprint("=:", port.ContainerPort), "="+p.addresses[port.Name])
	}
	var args []string
	for _, arg := range container.Args {
		arg = serviceAddress.ReplaceAllStringFunc(strings.NewReplacer(replacements...).Replace(arg), k.resolve)
		if strings.Contains(arg, "=:") {
			k.t.Fatalf("%s listens on a port that it does not declare: %s", p.Name, arg)
		}
		args = append(args, arg)
	}
	if *p.Spec.AutomountServiceAccountToken {
		token, err := cp.Client.CoreV1().ServiceAccounts(k.namespace).CreateToken(k.t.Context(), p.Spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
		must(k.t, err)
		kubeconfig, err := cp.KubeconfigFor(token.Status.Token)
		must(k.t, err)
		args = append(args, "--kubeconfig="+kubeconfig)
	}
	p.Process = testprocess.Start(k.t, testprocess.Program(k.t, "cmd/"+container.Command[0]), args...)
}

// refreshVolumes gives every pod the current contents of its Secrets.
func (k *kubelet) refreshVolumes() {
	for _, p := range k.pods {
		for _, volume := range p.Spec.Volumes {
			if p.volumes[volume.Name] == "" {
				p.volumes[volume.Name] = k.t.TempDir()
			}
			k.project(volume.Projected, p.volumes[volume.Name])
		}
	}
}

func (k *kubelet) project(volume *corev1.ProjectedVolumeSource, dir string) {
	for _, source := range volume.Sources {
		for _, item := range source.Secret.Items {
			content, found := k.secret(source.Secret.Name)[item.Key]
			if !found {
				k.t.Fatalf("Secret %s has no key %s", source.Secret.Name, item.Key)
			}
			path := filepath.Join(dir, item.Path)
			must(k.t, os.WriteFile(path+".new", content, os.FileMode(*volume.DefaultMode)))
			must(k.t, os.Rename(path+".new", path))
		}
	}
}

// resolve follows SERVICE.NAMESPACE.svc:PORT to the first pod behind it.
func (k *kubelet) resolve(address string) string {
	parts := serviceAddress.FindStringSubmatch(address)
	service, err := cp.Client.CoreV1().Services(parts[2]).Get(k.t.Context(), parts[1], metav1.GetOptions{})
	must(k.t, err)
	for _, port := range service.Spec.Ports {
		for _, p := range k.selected(service.Spec.Selector) {
			if target := p.addresses[port.TargetPort.String()]; strconv.Itoa(int(port.Port)) == parts[3] && target != "" {
				return target
			}
		}
	}
	k.t.Fatalf("no pod is behind %s", address)
	return ""
}

func (k *kubelet) selected(selector pairs) []*pod {
	return slices.DeleteFunc(slices.Clone(k.pods), func(p *pod) bool { return !labels.SelectorFromSet(selector).Matches(labels.Set(p.Labels)) })
}

func (k *kubelet) component(name string) []*pod {
	return k.selected(pairs{"app.kubernetes.io/component": name})
}

func (k *kubelet) awaitProbes(p *pod) {
	container := p.Spec.Containers[0]
	for _, probe := range []*corev1.HTTPGetAction{container.LivenessProbe.HTTPGet, container.ReadinessProbe.HTTPGet} {
		eventually(k.t, func() error {
			select {
			case <-p.Exited():
				k.t.Fatalf("%s has exited", p.Name)
			default:
			}
			_, err := k.fetch(strings.ToLower(string(probe.Scheme)), p.addresses[probe.Port.String()], "localhost", probe.Path, "")
			return err
		})
	}
}

// get reads a path from SERVICE.NAMESPACE.svc:PORT, as a client in the cluster would.
func (k *kubelet) get(scheme, address, path, token string) (string, error) {
	host, _, err := net.SplitHostPort(address)
	must(k.t, err)
	return k.fetch(scheme, k.resolve(address), host, path, token)
}

func (k *kubelet) fetch(scheme, address, serverName, path, token string) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(k.secret("allot-http-tls")["ca.crt"])
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: serverName}}}
	request, err := http.NewRequestWithContext(k.t.Context(), http.MethodGet, scheme+"://"+address+path, nil)
	must(k.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// stop ends the pods, and checks that none has lacked a right.
func (k *kubelet) stop() {
	for _, p := range k.pods {
		select {
		case <-p.Exited():
		default:
			if state := p.Stop(); !state.Success() {
				k.t.Errorf("%s stopped with %s", p.Name, state)
			}
		}
		if strings.Contains(p.Stderr(), "forbidden") {
			k.t.Errorf("%s lacks a right", p.Name)
		}
	}
}
