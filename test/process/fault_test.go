package process

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/testprocess"
	"github.com/allot-scheduler/allot/shims/mock"
)

const (
	churn = "testdata/churn.yaml"
	// residents is how many pods of churn never end.
	residents        = 6
	faultsPerEpisode = 25
	// failoverTime is long enough for a shim to give up on a core that is silent.
	failoverTime = 2300 * time.Millisecond
)

// largestQuota is the highest max that each queue of churn ever has, in millicores.
var largestQuota = map[string]int64{"root.a": 40_000, "root.b": 32_000, "root.spare": 48_000}

// arena is a shim and two cores, each behind a link.
type arena struct {
	*testing.T
	random *rand.Rand
	cores  [2]*core
	links  [2]*testprocess.Proxy
	shim   *testprocess.Process
	// sparesCores keeps the cores alive, so that whatever they leak adds up.
	sparesCores bool
	// history is what was done to this episode, for a failure's report.
	history []string
}

func setting(t *testing.T, name string, fallback int) int {
	if text := os.Getenv(name); text != "" {
		return must(strconv.Atoi(text))(t)
	}
	return fallback
}

// The seed fixes the faults and their spacing. Where they land in the programs' work varies from run to run.
func newArena(t *testing.T, coreArgs ...string) *arena {
	a := &arena{T: t, random: rand.New(rand.NewPCG(uint64(setting(t, "ALLOT_FAULT_SEED", 1)), 0))}
	for i := range a.cores {
		a.cores[i] = startCore(t, coreArgs...)
		a.links[i] = testprocess.NewProxy(t, a.cores[i].grpc)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the episode's faults were: %s", strings.Join(a.history, ", "))
		}
	})
	return a
}

func TestChurnComesToRestWhateverBreaks(t *testing.T) {
	t.Parallel()
	newArena(t).play(setting(t, "ALLOT_FAULTS", faultsPerEpisode))
}

func TestChurnAndFaultsLeaveTheCoresLevel(t *testing.T) {
	t.Parallel()
	a := newArena(t, smallRing(t)...)
	a.sparesCores = true
	var levels []func() error
	for _, c := range a.cores {
		summaryOf(t, startMock(t, c.grpc, "--scale", "0.002", "tenants"))
		must(c.root())(t) // The first query opens the gateway's connection, which stays.
		levels = append(levels, c.level())
	}
	a.play(max(faultsPerEpisode, setting(t, "ALLOT_FAULTS", 0)/5))
	for _, level := range levels {
		eventually(t, level)
	}
}

func (a *arena) play(faults int) {
	for left := faults; left > 0 && !a.Failed(); left -= faultsPerEpisode {
		a.episode(min(left, faultsPerEpisode))
	}
}

func (a *arena) episode(faults int) {
	a.history = nil
	a.shim = startMock(a, a.links[0].Addr()+","+a.links[1].Addr(), "--stay", churn)
	for i := range faults {
		time.Sleep(a.upTo(150 * time.Millisecond))
		// A new shim starts its workload over, so a late one would see few faults.
		a.inject(i < faults/3)
	}
	summary := summaryOf(a, a.shim)
	a.Logf("%d sessions: %v", summary.Sessions, summary.Counts)
	a.checkOutcome(summary)
	eventually(a, func() error { return a.cores[a.active()].agreesWith(summary) })
	a.shim.Kill()
}

func (a *arena) upTo(longest time.Duration) time.Duration {
	return time.Duration(a.random.Int64N(int64(longest)))
}

// active returns the index of the core that the shim last had a session with.
func (a *arena) active() int {
	connected := func(i int) int {
		return strings.LastIndex(a.shim.Stderr(), fmt.Sprintf("Connected to the core\t{\"core\": %q", a.links[i].Addr()))
	}
	if connected(1) > connected(0) {
		return 1
	}
	return 0
}

func (a *arena) inject(mayKillShim bool) {
	active := a.active()
	c, link := a.cores[active], a.links[active]
	span := a.upTo(200 * time.Millisecond)
	if a.random.IntN(40) == 0 {
		span = failoverTime
	}
	during := func(begin, end func()) func() {
		return func() { begin(); time.Sleep(span); end() }
	}
	with := func(f testprocess.Faults) func() { return func() { link.Set(f) } }
	heal := with(testprocess.Faults{})
	cut := func() { link.Cut(); heal() }
	faults := []struct {
		name   string
		inject func()
	}{
		{"kill the core", c.crash},
		{"pause the core", during(c.Pause, c.Resume)},
		{"pause the shim", during(a.shim.Pause, a.shim.Resume)},
		{"cut the link", cut},
		{"stall the link", during(with(testprocess.Faults{StallRequests: true, StallReplies: true}), heal)},
		{"lose replies", during(with(testprocess.Faults{StallReplies: true}), cut)},
		{"lose requests", during(with(testprocess.Faults{StallRequests: true}), cut)},
		{"delay replies", during(with(testprocess.Faults{ReplyDelay: 50 * time.Millisecond}), heal)},
		{"kill the shim", a.restartShim},
	}
	if !mayKillShim {
		faults = faults[:len(faults)-1]
	}
	if a.sparesCores {
		faults = faults[1:]
	}
	fault := faults[a.random.IntN(len(faults))]
	a.history = append(a.history, fault.name)
	fault.inject()
}

func (a *arena) restartShim() {
	a.shim.Kill()
	a.shim = a.shim.Again()
}

func (a *arena) checkOutcome(s mock.Summary) {
	// A gang that had stayed partial would leave a member waiting, or fewer residents running.
	if s.Running != residents || s.Waiting > 0 || s.Failed > 0 {
		a.Errorf("want only the %d residents left; got %v and %+v", residents, s.Counts, s.Reasons)
	}
	for _, q := range s.Queues {
		if q.Peak["vcore"] > largestQuota[q.Name] {
			a.Errorf("%s ran %d millicores, above its max", q.Name, q.Peak["vcore"])
		}
	}
}

func TestSessionsLeaveNeitherMemoryNorGoroutinesBehind(t *testing.T) {
	t.Parallel()
	c := startCore(t, smallRing(t)...)
	link := testprocess.NewProxy(t, c.grpc)
	shim := startMock(t, link.Addr(), "--stay", "--scale", "0.02", "gangs")
	summaryOf(t, shim)
	// A shim backs off from sessions that end at once, so each shim is cut only once.
	cycle := func(sessions int) {
		for range sessions {
			link.Cut()
			shim.Await(`The core has the cluster.*"session": 2`)
			shim.Kill()
			shim = shim.Again()
			summaryOf(t, shim)
		}
	}
	cycle(1)
	level := c.level()
	cycle(max(5, setting(t, "ALLOT_FAULTS", 0)/20))
	eventually(t, level)
}

// smallRing gives a core a ring of events that is soon full, and so is not taken for a leak.
func smallRing(t *testing.T) []string {
	return []string{"--settings", writeFile(t, "settings.yaml", "event.ringBufferCapacity: 100")}
}

// level notes the core's goroutines and heap, and returns a check that they have not grown.
func (c *core) level() func() error {
	figure := func(profile, pattern string) int {
		return must(strconv.Atoi(string(regexp.MustCompile(pattern).FindSubmatch(must(c.get("/debug/pprof/" + profile))(c.tb))[1])))(c.tb)
	}
	goroutines := func() int { return figure("goroutine?debug=1", `total (\d+)`) }
	heap := func() int { return figure("heap?gc=1&debug=1", `# HeapAlloc = (\d+)`) }
	goroutinesBefore, heapBefore := goroutines(), heap()
	return func() error {
		if g, h := goroutines(), heap(); g > goroutinesBefore+3 || h > heapBefore+2<<20 {
			return fmt.Errorf("goroutines went from %d to %d, and the heap from %d to %d bytes:\n%s",
				goroutinesBefore, g, heapBefore, h, must(c.get("/debug/pprof/goroutine?debug=1"))(c.tb))
		}
		return nil
	}
}
