package ui_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/core/server"
	"github.com/allot-scheduler/allot/gateway/ui"
)

func TestInABrowser(t *testing.T) {
	browser := startBrowser(t)
	c, _ := startCluster(t)
	for name, test := range map[string]func(context.Context, *testing.T, *core){
		"links lead from the overview to why a pod waits": explainsByLinks,
		"the search box explains a gang":                  explainsAGang,
		"filters, pages and folds are in the address":     keepsViewsInTheAddress,
		"a histogram's column picks its nodes":            filtersByHistogram,
		"it suits dark, light and narrow windows":         suitsTheWindow,
		"hostile names stay text":                         keepsNamesAsText,
		"it works under a proxy's prefix":                 worksUnderAPrefix,
		"a refresh keeps scroll, focus and sections":      refreshesInPlace,
		"it tells of a lost shim and a lost core":         survivesOutages,
		"it works behind a token":                         worksBehindAToken,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(browser, t, c)
		})
	}
}

func explainsByLinks(browser context.Context, t *testing.T, c *core) {
	b := open(browser, t, c.url)
	b.shows("Placed pods 90", "Waiting pods 3", "60 nodes", "vcore 63 of 480 13%", "No queue", "No node fits")
	b.until(`document.querySelector(".chart.placed .line").getBBox().width == 600`)
	b.click(`#waiting a[href="application?id=backup"]`)
	b.shows("Why it waits Queue max", "Limit of queue root.batch.nightly", "vcore 60 / 60 1 1", "First in its queue", "Cannot help", "Raise max")
	b.click(`#pods .tabs a:last-child`)
	b.shows("1–50 of 60")
	b.click(`#pods a[rel=next]`)
	b.hasRows("pods", 10)
	b.click(`#pods a[href^="node?"]`)
	b.shows("pool=cpu", "took pod")
	b.click(`#pods a[href^="explain?"]`)
	b.shows("The pod is placed on node cpu-")
}

func explainsAGang(browser context.Context, t *testing.T, c *core) {
	b := open(browser, t, c.url)
	b.write("#ask", " train "+kb.Enter)
	b.shows("2 of the gang's 4 members fit", "Of 60 nodes", "60 short of nvidia.com/gpu", "3 not created yet", "worker 0 3 3")
	b.write("#ask", "repo"+kb.Enter)
	b.shows("No application or pod has this name", "1–25 of 30")
}

func keepsViewsInTheAddress(browser context.Context, t *testing.T, c *core) {
	b := open(browser, t, c.url+"/ui/default/applications")
	b.click(`a[rel=next]`)
	b.shows("26–32 of 32")
	b.write("#search", "FINANCE")
	b.hasRows("applications", 15)
	b.until(`location.search == "?search=FINANCE&state=active" && document.activeElement.id == "search"`)
	b.do(chromedp.Reload())
	b.until(`document.getElementById("search").value == "FINANCE"`)
	b.hasRows("applications", 15)

	b.click(`nav a[href=queues]`)
	b.hasRows("queues", 7)
	b.until(`document.querySelector('[data-key="root.batch"] .guarantee').getBBox().x == 50 && document.querySelector('[data-key="root.batch.nightly"] .bar.full')`)
	b.click(`[data-key="root.batch"] .fold`)
	b.hasRows("queues", 5)
	b.do(chromedp.Reload())
	b.shows("batch 2 queues")
	b.click(`[data-key="root.batch"] .fold`)
	b.hasRows("queues", 7)
}

func filtersByHistogram(browser context.Context, t *testing.T, c *core) {
	b := open(browser, t, c.url+"/ui/default/nodes")
	b.hasRows("nodes", 50)
	b.click(`.histogram:last-child .columns a`)
	b.shows("nvidia.com/gpu 0-10%")
	b.hasRows("nodes", 1)
	b.click(".chip")
	b.hasRows("nodes", 50)
}

// samplePages has an address of each kind of page.
var samplePages = []string{
	"", "queues", "queue?name=root.batch", "queue?name=root.batch.nightly", "applications?state=all", "application?id=train",
	"application?id=backup", "application?id=stray", "explain?name=backup-worker-60", "nodes", "node?name=gpu", "users", "users?kind=group",
	"user?name=cron", "user?kind=group&name=staff", "events", "configuration", "health",
}

func suitsTheWindow(browser context.Context, t *testing.T, c *core) {
	const isDark = `getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0] < 128`
	b := open(browser, t, c.url)
	b.until("!(" + isDark + ")")
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		t.Fatal(err)
	}
	b.until(isDark)
	b.click("#theme")
	b.do(chromedp.Reload(), chromedp.EmulateViewport(360, 700))
	b.until("!(" + isDark + ")")
	for _, page := range samplePages {
		b.do(chromedp.Navigate(c.url + "/ui/default/" + page))
		if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 360 {
			t.Errorf("%q is %d pixels wide", page, width)
		}
	}
}

func keepsNamesAsText(browser context.Context, t *testing.T, c *core) {
	const app, node = `"'><script>window.injected=1</script>\u202e%2f&id=x`, "../<img src=x onerror=window.injected=1>?a=b#c"
	c = &core{tb: t, allot: c.allot, grpc: c.grpc, url: c.url} // The same core, for this test.
	c.mock("testdata/hostile.yaml")
	c.await("/ui/hostile/applications?state=waiting", "2 applications", "No node fits")
	b := open(browser, t, c.url+"/ui/default/applications")
	check := func(texts ...string) {
		t.Helper()
		b.shows(texts...)
		b.until(`!window.injected && !document.querySelector('main :is(script, img), marquee, [href^="javascript"]')`)
	}
	b.click("#partitions summary")
	b.click(`#partitions a[href^="../hostile/"]`)
	check(app, "short of <marquee>")
	b.click(`#applications a[href^="application?"]`)
	check(app, "<marquee>/", "<img src=x> 2 2 0")
	b.click(`#summary a[href^="queue?"]`)
	check("root.a#b/c", app)
	b.click(`.crumbs a[href="queue?name=root"]`)
	check("</dd><script>")
	b.click(`nav a[href=nodes]`)
	check(node)
	b.click(`#nodes a[href^="node?"]`)
	check(node, `<marquee>="><img src=x>&search=x`)
	b.click(`#labels a`)
	b.hasRows("nodes", 1)
	b.write("#search", `"><img src=x>`)
	check("No node matches")
	b.click(`nav a[href=events]`)
	check(app, node, "javascript:window.injected=1")
	b.click(`nav a[href=configuration]`)
	check("</dd><script>")
	b.write("#ask", "javascript:window.injected=1"+kb.Enter)
	check("No queue", "<img src=x>")
	b.do(chromedp.Navigate(c.url + "/ui/%3Cmarquee%3E%22%2F/"))
	check(`no partition named <marquee>"/`)
}

func worksUnderAPrefix(browser context.Context, t *testing.T, c *core) {
	target, _ := url.Parse(c.url)
	proxy := httptest.NewServer(http.StripPrefix("/tools/allot", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	b := open(browser, t, proxy.URL+"/tools/allot/")
	b.click(`.tabs a:last-child`)
	b.until(`document.querySelector(".tabs [aria-current]").textContent == "1 day" && location.pathname == "/tools/allot/ui/default/"`)
	b.click(`nav a[href=users]`)
	b.shows("analyst 30")
}

func refreshesInPlace(browser context.Context, t *testing.T, _ *core) {
	c := qt.Start(t, server.Options{})
	shim := c.Connect(t, "", qt.Node("n", 100))
	submit := func(id string) { shim.Apply(qt.Job{ID: id, Pods: 1, Millicores: 1}.Updates()) }
	for i := range 15 {
		submit(fmt.Sprint("steady-", i))
	}
	web := httptest.NewServer(ui.New(c.Client))
	t.Cleanup(web.Close)
	b := open(browser, t, web.URL+"/ui/default/queue?name=root.team")
	b.click("#policy summary")
	b.write("#ask", "half a na")
	const newest = `document.querySelector("#applications tbody a").textContent`
	evaluate[bool](b, `window.link = document.querySelector("#applications tbody a"); link.focus();
		getSelection().selectAllChildren(link); scrollTo(0, 420); true`)
	submit("later")
	b.until(newest + ` == "later"`)
	b.until(`document.activeElement == link && link.isConnected && getSelection().toString() == link.textContent && scrollY >= 420`)
	b.until(`!document.getElementById("policy").open && document.getElementById("ask").value == "half a na"`)

	b.click("#live")
	b.shows("Paused")
	submit("last")
	// More than the two seconds between refreshes.
	b.until(`(window.since ??= performance.now()) + 3000 < performance.now()`)
	if shown := evaluate[string](b, newest); shown != "later" {
		t.Errorf("while paused, %s appeared", shown)
	}
	b.click("#live")
	b.until(newest + ` == "last"`)
}

func survivesOutages(browser context.Context, t *testing.T, _ *core) {
	c := startCore(t)
	b := open(browser, t, c.url+"/ui/default/events")
	b.shows("Waiting for a shim", "allot-k8s shim")
	shim := c.mock(writeFile(t, "nodes: [{name: first, resources: {cpu: 1}}]"))
	b.shows("first was added")
	shim.Kill()
	b.shows("The shim of partition default is disconnected", "first was added")
	c.Kill()
	b.shows("The gateway does not answer", "first was added")
	c.Again()
	b.shows("Waiting for a shim; trying again", "first was added")
	c.mock(writeFile(t, "nodes: [{name: second, resources: {cpu: 1}}]"))
	b.shows("second was added")
	b.until(`document.getElementById("offline").hidden && !document.getElementById("stale") && !document.body.innerText.includes("first was added")`)
}

func worksBehindAToken(browser context.Context, t *testing.T, _ *core) {
	const token = "0123456789abcdef0123"
	c := startCore(t, "--http-token-file", writeFile(t, token))
	for _, path := range []string{"/", "/ui/default/events", "/static/live.js"} {
		if _, code, _ := get(t, c.url+path); code != http.StatusUnauthorized {
			t.Errorf("without a token, %s answers %d", path, code)
		}
	}
	b := open(browser, t, strings.Replace(c.url, "//", "//anyone:"+token+"@", 1)+"/ui/default/events")
	b.shows("Waiting for a shim")
	c.mock(writeFile(t, "nodes: [{name: first, resources: {cpu: 1}}]"))
	b.shows("first was added")
	b.write("#object", "nobody")
	b.shows("No event that is still kept matches")
	b.click(`nav a[href=nodes]`)
	b.hasRows("nodes", 1)
}
