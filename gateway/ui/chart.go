package ui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/internal/present"
)

// The size of a chart's drawing, which the browser stretches.
const chartWidth, chartHeight = 600, 100

// Chart is a count over time.
type Chart struct {
	Title, Class, Address string
	Now, Top              int64
	// Span is how far back the left edge is.
	Span string
	// Line and Area are SVG paths.
	Line, Area string
	Hints      []Hint
}

// Hint is what a strip of a chart says under the pointer.
type Hint struct {
	X, Width float64
	Text     string
}

type point struct {
	age   time.Duration
	value int64
}

// draw plots the samples of the last span, and ends the line at the chart's present value.
func (c Chart) draw(samples []*allotv1.ContainerSample, value func(*allotv1.ContainerSample) int64, span time.Duration) Chart {
	var points []point
	for _, s := range samples {
		if age := time.Since(time.Unix(0, s.GetTime())); age <= span {
			points = append(points, point{max(0, age), value(s)})
		}
	}
	const mostPoints, mostHints = 150, 30
	points = append(peaks(points, mostPoints), point{0, c.Now})
	// A young core fills the chart with what it has.
	span = max(points[0].age, time.Second)
	c.Span, c.Top = present.Duration(span), roundUp(slices.MaxFunc(points, byValue).value)
	var line strings.Builder
	for _, p := range points {
		fmt.Fprintf(&line, "%.0f,%.1f ", chartWidth*(1-float64(p.age)/float64(span)), chartHeight*(1-float64(p.value)/float64(c.Top)))
	}
	c.Line, c.Area = "M"+line.String(), fmt.Sprintf("M%sV%dH0Z", line.String(), chartHeight)
	hints := peaks(points, mostHints)
	for i, p := range hints {
		width := math.Ceil(chartWidth / float64(len(hints)))
		c.Hints = append(c.Hints, Hint{float64(i * chartWidth / len(hints)), width, present.Number(p.value) + ", " + present.Duration(p.age) + " ago"})
	}
	return c
}

func byValue(a, b point) int { return cmp.Compare(a.value, b.value) }

// peaks thins points to at most so many, keeping the highest of each run so that no spike is lost.
func peaks(points []point, most int) (kept []point) {
	for run := range slices.Chunk(points, 1+len(points)/most) {
		kept = append(kept, slices.MaxFunc(run, byValue))
	}
	return kept
}

// roundUp returns the top of an axis: a round, even number that is at least n.
func roundUp(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{2, 4, 6, 8, 10, 12, 16} {
			if step*power >= n {
				return step * power
			}
		}
	}
}

// Middle is the value of the chart's middle line.
func (c Chart) Middle() int64 { return c.Top / 2 }
