package controlplane

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	kubernetesVersion = "1.34"
	kubernetesRelease = "https://dl.k8s.io/release/v" + kubernetesVersion + ".3/bin/" + runtime.GOOS + "/" + runtime.GOARCH
	setupEnvtest      = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
	kwok              = "sigs.k8s.io/kwok/cmd/kwok@v0.8.0"
	helm              = "helm.sh/helm/v4/cmd/helm@v4.2.0"
)

// A source puts some programs under a scratch directory, and says in which directory they are.
type source func(ctx context.Context, scratch string) (string, error)

// Program returns the path of etcd, kube-apiserver, kube-scheduler, kube-controller-manager,
// kwok or helm, and fetches it first if the user's cache directory lacks it. Any number of
// processes may ask at once.
func Program(ctx context.Context, name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return install(ctx, filepath.Join(cache, "allot", "control-plane", "bin"), name, sourceOf(name))
}

func sourceOf(name string) source {
	_, noMicromamba := exec.LookPath("micromamba")
	switch {
	case name == "kwok":
		return fromGoModule(kwok)
	case name == "helm" && noMicromamba == nil:
		return fromCondaForge("kubernetes-helm")
	case name == "helm":
		return fromGoModule(helm)
	case noMicromamba == nil:
		return fromCondaForge("kubernetes-server="+kubernetesVersion, "etcd")
	case name == "etcd" || name == "kube-apiserver":
		return fromSetupEnvtest
	default: // setup-envtest has only those two.
		return fromRelease(kubernetesRelease, name)
	}
}

func install(ctx context.Context, bin, name string, fetch source) (string, error) {
	path := filepath.Join(bin, name)
	if exists(path) {
		return path, nil
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(bin + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(path) {
		return path, nil
	}

	// Programs appear in bin by renaming, so one that is there is whole.
	scratch := bin + ".partial"
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o755)); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	fmt.Fprintf(os.Stderr, "Fetching %s into %s. This happens once and can take a few minutes.\n", name, bin)
	dir, err := fetch(ctx, scratch)
	if err != nil {
		return "", fmt.Errorf("cannot fetch %s (a copy of your own at %s will do): %w", name, path, err)
	}
	// setup-envtest leaves its directory read-only.
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.Rename(filepath.Join(dir, name), path); err != nil {
		return "", err
	}
	for _, other := range []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		_ = os.Rename(filepath.Join(dir, other), filepath.Join(bin, other)) // One that did not come along is fetched when needed.
	}
	return path, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func fromCondaForge(packages ...string) source {
	return func(ctx context.Context, scratch string) (string, error) {
		prefix := filepath.Join(scratch, "conda")
		args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
		_, err := output(exec.CommandContext(ctx, "micromamba", append(args, packages...)...))
		return filepath.Join(prefix, "bin"), err
	}
}

func fromSetupEnvtest(ctx context.Context, scratch string) (string, error) {
	return output(exec.CommandContext(ctx, "go", "run", setupEnvtest, "use", kubernetesVersion+".x", "--bin-dir", scratch, "--print", "path"))
}

func fromGoModule(program string) source {
	return func(ctx context.Context, scratch string) (string, error) {
		cmd := exec.CommandContext(ctx, "go", "install", program)
		cmd.Env = append(os.Environ(), "GOBIN="+scratch)
		_, err := output(cmd)
		return scratch, err
	}
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

func fromRelease(release, name string) source {
	return func(ctx context.Context, scratch string) (string, error) {
		program, err := download(ctx, release+"/"+name)
		if err != nil {
			return "", err
		}
		published, err := download(ctx, release+"/"+name+".sha256")
		if err != nil {
			return "", err
		}
		if sum := sha256.Sum256(program); hex.EncodeToString(sum[:]) != strings.TrimSpace(string(published)) {
			return "", errors.New("the download does not match its checksum")
		}
		return scratch, os.WriteFile(filepath.Join(scratch, name), program, 0o755)
	}
}

func download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
