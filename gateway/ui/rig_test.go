package ui_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/allot-scheduler/allot/internal/testprocess"
)

const patience = time.Minute

// core is an allot core with its gateway.
type core struct {
	*testprocess.Process
	tb               testing.TB
	allot, grpc, url string
}

func startCore(tb testing.TB, args ...string) *core {
	tb.Helper()
	c, web := &core{tb: tb, allot: testprocess.Program(tb, "cmd/allot"), grpc: testprocess.FreeAddress(tb)}, testprocess.FreeAddress(tb)
	c.Process, c.url = testprocess.Start(tb, c.allot, append([]string{"core", "--listen", c.grpc, "--http", web}, args...)...), "http://"+web
	c.AwaitListener(web)
	return c
}

func (c *core) mock(args ...string) *testprocess.Process {
	return testprocess.Start(c.tb, c.allot, append([]string{"mock", "--stay", "--core", c.grpc}, args...)...)
}

func writeFile(tb testing.TB, text string) string {
	path := filepath.Join(tb.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func get(tb testing.TB, url string) (http.Header, int, string) {
	tb.Helper()
	response, err := http.Get(url)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		tb.Fatal(err)
	}
	return response.Header, response.StatusCode, string(body)
}

// await waits until a page has each of the texts.
func (c *core) await(path string, texts ...string) {
	c.tb.Helper()
	for _, text := range texts {
		for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
			if _, _, body := get(c.tb, c.url+path); strings.Contains(body, text) {
				break
			} else if time.Now().After(deadline) {
				c.tb.Fatalf("%s never had %q:\n%s", path, text, body)
			}
		}
	}
}

// startCluster plays testdata/cluster.yaml until it is at rest.
func startCluster(tb testing.TB) (*core, *testprocess.Process) {
	tb.Helper()
	c := startCore(tb)
	shim := c.mock("testdata/cluster.yaml")
	c.await("/ui/default/queue?name=root", "90 placed, 2 waiting")
	c.await("/ui/default/applications?state=waiting", "3 applications")
	return c, shim
}

// tab is a page of a real Chromium, which is found on PATH.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("these tests need Chromium on PATH (Debian's package chromium): %v", err)
	}
	return ctx
}

// open starts a window, since a hidden tab would not refresh. An uncaught exception fails the
// test, and so does anything that the Content-Security-Policy blocks.
func open(browser context.Context, t *testing.T, url string) *tab {
	t.Helper()
	ctx, stop := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	b := &tab{t: t, ctx: ctx}
	var listener sync.WaitGroup
	messages := chromedp.Console(ctx)
	listener.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("the browser complains: %s", m)
			}
		}
	})
	t.Cleanup(func() { stop(); listener.Wait() })
	b.do(chromedp.EmulateViewport(1280, 600), chromedp.Navigate(url))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// click presses an element once it is visible and nothing covers it. That is one step in the page, so
// no refresh can move the element meanwhile. If it starts a navigation, the old page is not looked at again.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(element => {
		element?.scrollIntoView({block: "center", behavior: "instant"});
		const box = element?.getClientRects()[0];
		if (!box || !element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
		addEventListener("click", event => window.leaving = element.matches("a[href]") && !event.defaultPrevented, {once: true});
		element.click();
		return true;
	})(document.querySelector(%q))`, selector))
}

func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(field => (field?.focus(), field && field == document.activeElement))(document.querySelector(%q))`, selector))
	b.do(chromedp.KeyEvent(text))
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// until waits for a JavaScript expression to be true, through any navigation.
func (b *tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState == 'complete' && !window.leaving && Boolean("+expression+")")); holds {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nat %s", expression, evaluate[string](b, "location.href + '\\n' + document.body.innerText"))
		}
	}
}

// shows waits until each of the texts is visible. Any white space counts as one space.
func (b *tab) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
	}
}

// hasRows waits until the table in the element with an ID has so many rows.
func (b *tab) hasRows(id string, rows int) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll("#%s tbody tr").length == %d`, id, rows))
}
