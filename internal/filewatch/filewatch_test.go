package filewatch_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/allot-scheduler/allot/internal/filewatch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

// follow watches a file that holds "first". The channel has each content, or "error: " and the cause.
func follow(t *testing.T, path string) <-chan string {
	t.Helper()
	file, data, err := filewatch.Open(t.Context(), path, 1024)
	if check(t, err); string(data) != "first" {
		t.Fatalf("opened %q", data)
	}
	reports, done := make(chan string, 100), make(chan error)
	go func() {
		done <- file.Follow(t.Context(), func(data []byte, err error) {
			if err != nil {
				data = []byte("error: " + err.Error())
			}
			reports <- string(data)
		})
	}()
	t.Cleanup(func() { check(t, <-done) })
	return reports
}

// await passes over errors, since a slow machine may see the moment at which the file is missing.
func await(t *testing.T, reports <-chan string, want string) {
	t.Helper()
	for {
		select {
		case got := <-reports:
			if strings.HasSuffix(got, want) {
				return
			}
			if !strings.HasPrefix(got, "error: ") {
				t.Fatalf("got %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("%q was not reported", want)
		}
	}
}

func TestEveryWayOfSavingIsSeen(t *testing.T) {
	for name, save := range map[string]func(t *testing.T, path, text string){
		"in place": write,
		"renamed over": func(t *testing.T, path, text string) {
			write(t, path+".tmp", text)
			check(t, os.Rename(path+".tmp", path))
		},
		"the old one renamed away": func(t *testing.T, path, text string) {
			check(t, os.Rename(path, path+"~"))
			write(t, path, text)
		},
		"the directory replaced": func(t *testing.T, path, text string) {
			check(t, os.RemoveAll(filepath.Dir(path)))
			write(t, path, text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "etc", "queues.yaml")
			write(t, path, "first")
			reports := follow(t, path)
			for _, text := range []string{"again", "first"} {
				save(t, path, text)
				await(t, reports, text)
			}
		})
	}
}

func TestAMountedConfigMapIsFollowed(t *testing.T) {
	dir := t.TempDir()
	// This is how the kubelet swaps all the keys of a volume at once.
	publish := func(text string) {
		write(t, filepath.Join(dir, ".."+text, "queues.yaml"), text)
		check(t, os.Symlink(".."+text, filepath.Join(dir, "..data_tmp")))
		check(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
	publish("first")
	check(t, os.Symlink("..data/queues.yaml", filepath.Join(dir, "queues.yaml")))
	reports := follow(t, filepath.Join(dir, "queues.yaml"))
	for _, text := range []string{"second", "third"} {
		publish(text)
		await(t, reports, text)
	}
}

func TestAnUnusableFileIsReportedAndSoIsItsReturn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queues.yaml")
	write(t, path, "first")
	reports := follow(t, path)
	check(t, os.Remove(path))
	await(t, reports, "no such file or directory")
	write(t, path, strings.Repeat("x", 1025))
	await(t, reports, "larger than the limit of 1 KiB")
	write(t, path, "first")
	await(t, reports, "first")
}

func TestAHalfWrittenFileIsNotBelieved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queues.yaml")
	write(t, path, "first")
	reports := follow(t, path)
	file, err := os.Create(path)
	check(t, err)
	_, err = file.WriteString("one half")
	check(t, err)
	if runtime.GOOS == "linux" { // Elsewhere only a quick writer is safe.
		await(t, reports, "open for writing")
	}
	_, err = file.WriteString(" and the other")
	check(t, err)
	check(t, file.Close())
	await(t, reports, "one half and the other")
}
