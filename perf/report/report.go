// Package report presents a run's results: as text, as JSON, as SVG charts, and as one
// HTML page that needs no other file. The text and the page show the same tables.
package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/allot-scheduler/allot/perf/config"
	"github.com/allot-scheduler/allot/perf/scenario"
)

// Report is all that a run found. Its JSON is results.json.
type Report struct {
	Started time.Time       `json:"started"`
	Version string          `json:"allot_version"`
	Cluster Cluster         `json:"cluster"`
	Cases   []scenario.Case `json:"cases"`
}

// Cluster says where the run took place.
type Cluster struct {
	// Server is the API server's URL, or "local".
	Server  string `json:"server"`
	Version string `json:"kubernetes_version"`
	Nodes   int    `json:"nodes"`
	// Cores and QPS are known only for a local cluster.
	Cores int `json:"cores,omitempty"`
	QPS   int `json:"scheduler_qps,omitempty"`
}

func (c Cluster) String() string {
	text := fmt.Sprintf("Kubernetes %s (%s) with %d nodes", c.Version, c.Server, c.Nodes)
	if c.QPS > 0 {
		text += fmt.Sprintf(", on %d cores, each scheduler limited to %d requests a second", c.Cores, c.QPS)
	}
	return text
}

// Failures counts the runs that failed.
func (r *Report) Failures() int {
	var n int
	for _, c := range r.Cases {
		n += len(r.sectionOf(c).Failures)
	}
	return n
}

// section is a case, ready to be shown.
type section struct {
	Title, About string
	Failures     []string
	Tables       []table
	Charts       []chart
}

type table struct {
	Head []string
	Rows [][]string
}

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	t.Rows = append(t.Rows, row)
}

var presenters = map[config.Scenario]func(scenario.Case) section{
	config.Throughput: throughput, config.NodeFairness: nodeFairness, config.E2E: e2e, config.QueueFairness: queueFairness,
}

func (r *Report) sectionOf(c scenario.Case) section {
	s := presenters[c.Scenario](c)
	if c.Scenario == config.Throughput && len(s.Charts) > 0 {
		s.Charts[0].Title += fmt.Sprintf(" on %d nodes", r.Cluster.Nodes)
	}
	s.Title = strings.TrimSuffix(fmt.Sprintf("%s, case %d: %s", c.Scenario, c.Index, c.Description), ": ")
	for _, run := range c.Runs {
		if run.Error != "" {
			s.Failures = append(s.Failures, run.Scheduler+" failed: "+run.Error)
		}
	}
	s.Tables = slices.DeleteFunc(s.Tables, func(t table) bool { return len(t.Rows) == 0 })
	for i := range s.Charts {
		s.Charts[i].File = fmt.Sprintf("%s-case%d%s.svg", c.Scenario, c.Index, s.Charts[i].File)
	}
	return s
}

// Print writes the tables as text.
func (r *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, c := range r.Cases {
		s := r.sectionOf(c)
		fmt.Fprintf(w, "\n%s\n", s.Title)
		for _, failure := range s.Failures {
			fmt.Fprintf(w, "  %s\n", failure)
		}
		for i, t := range s.Tables {
			if i > 0 {
				fmt.Fprintln(w)
			}
			for _, row := range append([][]string{t.Head}, t.Rows...) {
				fmt.Fprintf(w, "  %s\n", strings.Join(row, "\t"))
			}
		}
	}
	return w.Flush()
}

//go:embed report.html
var pageText string

var page = template.Must(template.New("report").Parse(pageText))

// Write puts results.json, the charts and report.html in a directory that exists.
func (r *Report) Write(dir string) error {
	write := func(name string, content []byte) error { return os.WriteFile(filepath.Join(dir, name), content, 0o644) }
	results, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := write("results.json", append(results, '\n')); err != nil {
		return err
	}
	var sections []section
	for _, c := range r.Cases {
		s := r.sectionOf(c)
		for i := range s.Charts {
			svg, err := s.Charts[i].svg()
			if err := errors.Join(err, write(s.Charts[i].File, svg)); err != nil {
				return err
			}
			s.Charts[i].Image = template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))
		}
		sections = append(sections, s)
	}
	var html bytes.Buffer
	if err := page.Execute(&html, struct {
		*Report
		Sections []section
	}{r, sections}); err != nil {
		return err
	}
	return write("report.html", html.Bytes())
}
