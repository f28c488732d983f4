package child

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The test runs itself again as the parent. A pipe that only the child holds open shows when it has died.
func TestAChildDiesWithAParentThatIsKilled(t *testing.T) {
	if log := os.Getenv("PARENT_LOG"); log != "" {
		sleeper := exec.Command("sleep", "600")
		sleeper.ExtraFiles = []*os.File{os.NewFile(3, "pipe")}
		if _, err := Start(sleeper, log); err != nil {
			t.Fatal(err)
		}
		self, _ := os.FindProcess(os.Getpid())
		t.Fatal(self.Kill())
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	parent := exec.Command(os.Args[0], "-test.run="+t.Name())
	parent.Env, parent.ExtraFiles = append(os.Environ(), "PARENT_LOG="+filepath.Join(t.TempDir(), "log")), []*os.File{writer}
	if err := parent.Run(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("the parent ended with %v", err)
	}
	if err := errors.Join(writer.Close(), reader.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}

func TestAChildThatNeverGetsReadyShowsItsLog(t *testing.T) {
	process, err := Start(exec.Command("sh", "-c", "echo the port is taken; exit 3"), filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	err = process.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "exit status 3\nthe port is taken") {
		t.Errorf("got %v", err)
	}
}
