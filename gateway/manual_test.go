package gateway_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/gateway/openapi"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

const manual = "../docs/api.md"

// The examples call a gateway in a process of its own, in front of the demo's core.
func TestTheManualsExamplesPrintWhatItShows(t *testing.T) {
	allot, core, web := testprocess.Program(t, "cmd/allot"), testprocess.FreeAddress(t), testprocess.FreeAddress(t)
	grpcurl := strings.TrimSpace(string(qt.Must(exec.Command("go", "-C", "../tools", "tool", "-n", "grpcurl").Output())(t)))
	testprocess.Start(t, allot, "demo", "--listen", core, "--http", "127.0.0.1:0")
	testprocess.Start(t, allot, "gateway", "--core", core, "--http", web).AwaitListener(web)
	s := &site{tb: t, url: "http://" + web, http: http.DefaultClient}
	qt.Eventually(t, "the demo has a job that waits", func() bool {
		return strings.Contains(s.get(partition+"/explain?name=graph-build-1").body, `"needsNodes":true`)
	})

	text := strings.NewReplacer("127.0.0.1:9090", core, "127.0.0.1:9080", web).Replace(string(qt.Must(os.ReadFile(manual))(t)))
	examples := regexp.MustCompile("(?s)```(sh|go)\n(.*?)```").FindAllStringSubmatch(text, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		command := exec.Command("bash", "-c", example[2])
		if example[1] == "go" {
			command = exec.Command(compile(t, example[2]))
		}
		command.Env = append(os.Environ(), "PATH="+filepath.Dir(grpcurl)+":"+os.Getenv("PATH"))
		shown := regexp.MustCompile(`(?m)^(?:#|//) (.*)$`).FindAllStringSubmatch(example[2], -1)
		if len(shown) == 0 {
			t.Errorf("this shows no output:\n%s", example[2])
		}
		process := testprocess.StartCommand(t, command)
		for _, line := range shown {
			process.Await(regexp.QuoteMeta(line[1]))
		}
	}
}

func compile(t *testing.T, source string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "example")
	if err := os.WriteFile(program+".go", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	// With the test's own flag, the packages are already compiled.
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", testprocess.Race()), "-o", program, program+".go").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

func TestTheManualListsEveryRoute(t *testing.T) {
	text := string(qt.Must(os.ReadFile(manual))(t))
	for _, route := range openapi.Routes() {
		if short := strings.NewReplacer("/ws/v1/partition/{partition}", "P", "/ws/v1", "").Replace(route.Path); !strings.Contains(text, "`"+short+"`") {
			t.Errorf("it lacks %s", short)
		}
	}
}
