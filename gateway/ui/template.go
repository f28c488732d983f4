package ui

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/allot-scheduler/allot/internal/present"
	"github.com/allot-scheduler/allot/internal/version"
)

//go:embed templates static
var files embed.FS

// parse returns the layout around the named page. It parses on first use, so that the
// commands that serve no page start no later for it.
func parse(name string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("layout.html").Funcs(functions).
			ParseFS(files, "templates/layout.html", "templates/parts/*.html", "templates/"+name+".html"))
	})
}

var functions = template.FuncMap{
	"plain": present.Plain, "number": present.Number, "count": present.Count, "age": present.Age,
	"capital": present.Capital, "sentence": present.Sentence, "amounts": present.Amounts, "podName": present.PodName, "podState": present.PodState,
	"nodeState": present.NodeState, "sessionState": present.SessionState, "stale": present.Stale,
	"reason": present.Reason, "pods": present.Pods, "limitOwner": present.LimitOwner, "placeInLine": present.PlaceInLine,
	"preemption": present.Preemption, "heldNodes": present.HeldNodes, "gang": present.Gang, "cause": present.Cause,
	"shortfallGauge": present.ShortfallGauge, "causeGauge": present.CauseGauge, "groupGauge": present.GroupGauge,

	"bar": bar, "shortKey": shortKey, "tone": tone, "time": timeOf, "static": staticAddress, "version": version.String, "join": strings.Join,
	"applicationStates": func() []string { return present.ApplicationStates },
	"nodeStates":        func() []string { return present.NodeStates },
	"eventTypes":        func() []string { return present.EventTypes },
}

func timeOf(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// shortKey cuts a key that is a UID to its first part. The link that it labels has the whole.
func shortKey(key string) string {
	if uuid.Validate(key) == nil {
		return key[:8]
	}
	return key
}

// tone is the class that colours a state.
func tone(state string) string { return string(present.ToneOf(state)) }

// bar draws a gauge. It is written in Go because a page has hundreds, and of numbers
// alone, so that there is nothing to escape.
func bar(g present.Gauge) template.HTML {
	const steps = 200
	marks, class := g.Marks(steps), ""
	switch {
	case g.Over():
		class = " over"
	case g.Full():
		class = " full"
	case !g.Limited:
		class = " open"
	}
	svg := fmt.Appendf(nil, `<svg class="bar%s" viewBox="0 0 %d 1" preserveAspectRatio="none" role="img" aria-label="%d%%">`, class, steps, g.Percent())
	part := func(class string, from, to int) {
		if to > from {
			svg = fmt.Appendf(svg, `<rect class="%s" x="%d" width="%d" height="1"/>`, class, from, to-from)
		}
	}
	part("used", 0, marks.Used)
	part("foreign", marks.Used, marks.Foreign)
	part("held", marks.Foreign, marks.Held)
	if marks.Guaranteed > 0 {
		svg = fmt.Appendf(svg, `<path class="guarantee" d="M%d -.45v1.9"/>`, marks.Guaranteed)
	}
	return template.HTML(append(svg, "</svg>"...))
}

// staticVersion changes with any static file, so that browsers may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func staticAddress(name string) string { return "../../static/" + name + "?v=" + staticVersion() }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	// During an upgrade, another replica's page may ask this one for its files.
	if r.URL.Query().Get("v") == staticVersion() {
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
}
