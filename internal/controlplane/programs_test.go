package controlplane

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func releaseServer(t *testing.T, served, summed string) (url string, downloads *atomic.Int32) {
	downloads = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/kube-scheduler":
			downloads.Add(1)
			fmt.Fprint(w, served)
		case "/kube-scheduler.sha256":
			fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(summed)))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, downloads
}

func TestAProgramIsFetchedOnceHoweverManyAsk(t *testing.T) {
	url, downloads := releaseServer(t, "program", "program")
	bin := filepath.Join(t.TempDir(), "bin")
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			path, err := install(t.Context(), bin, "kube-scheduler", fromRelease(url, "kube-scheduler"))
			if content, _ := os.ReadFile(path); err != nil || string(content) != "program" {
				t.Errorf("got %q, %v", content, err)
			}
		})
	}
	group.Wait()
	if n := downloads.Load(); n != 1 {
		t.Errorf("%d downloads, want 1", n)
	}
}

func TestAFailedFetchIsAnErrorAndLeavesNothing(t *testing.T) {
	url, _ := releaseServer(t, "prog", "program")
	for want, fetch := range map[string]source{
		"checksum":     fromRelease(url, "kube-scheduler"),
		"404":          fromRelease(url+"/missing", "kube-scheduler"),
		"no such file": func(_ context.Context, scratch string) (string, error) { return scratch, nil },
	} {
		bin := filepath.Join(t.TempDir(), "bin")
		_, err := install(t.Context(), bin, "kube-scheduler", fetch)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if exists(filepath.Join(bin, "kube-scheduler")) {
			t.Errorf("%s: the program was installed", want)
		}
	}
}
