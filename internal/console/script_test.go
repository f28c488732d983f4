package console_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/internal/present"
	"github.com/allot-scheduler/allot/internal/testprocess"
)

var rewrite = flag.Bool("rewrite", false, "replace the scripts' expected output with the actual")

// TestScripts runs the allot program against a real core and mock. Scripts have these commands:
//
//	core ARGS...          start a core on a free port, and point ALLOT_CORE at it
//	mock ARGS...          start a mock that stays
//	halt core|mock        stop the latest one
//	revive                start the latest core again
//	await REGEXP ARGS...  run allot until its output matches
//	follow ARGS...        start allot, to be read by expect
//	expect REGEXP         wait until what is followed has printed a match
//	mask                  repeat the last output with every age as "Ns", and a list of nodes as "cpu-N"
//	inert                 fail if the last output has a character that a terminal acts on
//	alike JSON YAML       fail unless the two files hold the same data
//	certify               write cert.pem and key.pem, good for 127.0.0.1
func TestScripts(t *testing.T) {
	allot := testprocess.Program(t, "cmd/allot")
	workloads, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	scripts, _ := filepath.Glob("testdata/*.txtar")
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			t.Parallel()
			r := &rig{t: t, allot: allot, latest: map[string]*testprocess.Process{}}
			testscript.Run(t, testscript.Params{
				Files: []string{script}, UpdateScripts: *rewrite, Cmds: r.commands(),
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", filepath.Dir(allot)+string(os.PathListSeparator)+env.Getenv("PATH"))
					env.Setenv("WORKLOADS", workloads)
					env.Setenv("ALLOT_CORE", testprocess.FreeAddress(t))
					// The race detector would sleep for a second at each exit.
					env.Setenv("GORACE", "atexit_sleep_ms=0")
					return nil
				},
			})
		})
	}
}

// rig is the processes of one script.
type rig struct {
	t      *testing.T
	allot  string
	latest map[string]*testprocess.Process
}

func (r *rig) commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"core": func(ts *testscript.TestScript, _ bool, args []string) {
			r.start(ts, "core", append([]string{"core", "--listen", ts.Getenv("ALLOT_CORE"), "--http", ""}, args...)).Await("Serving gRPC")
		},
		"mock": func(ts *testscript.TestScript, _ bool, args []string) {
			r.start(ts, "mock", append([]string{"mock", "--stay", "--core", ts.Getenv("ALLOT_CORE")}, args...))
		},
		"follow": func(ts *testscript.TestScript, _ bool, args []string) {
			r.start(ts, "followed", append(args, "--core", ts.Getenv("ALLOT_CORE")))
		},
		"halt": func(ts *testscript.TestScript, _ bool, args []string) {
			if state := r.latest[args[0]].Stop(); args[0] == "followed" && !state.Success() {
				ts.Fatalf("an interrupt ended it with %v", state)
			}
		},
		"revive": func(*testscript.TestScript, bool, []string) { r.latest["core"] = r.latest["core"].Again() },
		"expect": func(_ *testscript.TestScript, _ bool, args []string) { r.latest["followed"].Await(args[0]) },
		"await":  await, "mask": mask, "inert": inert, "alike": alike, "certify": certify,
	}
}

func (r *rig) start(ts *testscript.TestScript, role string, args []string) *testprocess.Process {
	command := exec.Command(r.allot, args...)
	command.Dir, command.Env = ts.MkAbs("."), []string{"GORACE=" + ts.Getenv("GORACE")}
	r.latest[role] = testprocess.StartCommand(r.t, command)
	return r.latest[role]
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(time.Minute); ts.Exec("allot", args[1:]...) != nil || !want.MatchString(ts.ReadFile("stdout")); {
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s", want)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// unsteady is what depends on timing: ages with the width of their column, and which nodes a gang found free.
var unsteady = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{regexp.MustCompile(`\b(\d+m\d+s|\d+s|\d\d?m)\b`), "Ns"},
	{regexp.MustCompile(`Ns  +`), "Ns   "},
	{regexp.MustCompile(`AGE  +`), "AGE  "},
	{regexp.MustCompile(`(cpu-\d, )*cpu-\d`), "cpu-N"},
}

func mask(ts *testscript.TestScript, _ bool, _ []string) {
	output := ts.ReadFile("stdout")
	for _, part := range unsteady {
		output = part.pattern.ReplaceAllString(output, part.mask)
	}
	fmt.Fprint(ts.Stdout(), output)
}

func inert(ts *testscript.TestScript, _ bool, _ []string) {
	out, notes := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	for _, r := range out + notes {
		if r != '\n' && present.Hidden(r) {
			ts.Fatalf("the output has %U", r)
		}
	}
}

func alike(ts *testscript.TestScript, _ bool, args []string) {
	var fromJSON, fromYAML any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &fromJSON))
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(args[1])), &fromYAML))
	// The two decoders differ in their types of number.
	recoded, err := json.Marshal(fromYAML)
	ts.Check(err)
	ts.Check(json.Unmarshal(recoded, &fromYAML))
	if diff := cmp.Diff(fromJSON, fromYAML); diff != "" {
		ts.Fatalf("JSON (-) and YAML (+) differ:\n%s", diff)
	}
}

func certify(ts *testscript.TestScript, _ bool, _ []string) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
