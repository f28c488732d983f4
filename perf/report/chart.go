package report

import (
	"bytes"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

type form int

const (
	plainLines form = iota
	stackedAreas
	stackedBars
)

type chart struct {
	Title, File string
	Image       template.URL
	form        form
	x, y        string
	bars        []string
	series      []series
}

type series struct {
	name  string
	color color.Color
	x, y  []float64
	// target is a dashed line for y to be compared with.
	target []float64
}

func rgb(hex uint32) color.Color {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

// distinct is from Okabe and Ito's palette, which the colour-blind can tell apart.
func distinct(i int) color.Color {
	palette := []uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000}
	return rgb(palette[i%len(palette)])
}

// graded is viridis, from light to dark.
var graded = []color.Color{
	rgb(0xfde725), rgb(0xb5de2b), rgb(0x6ece58), rgb(0x35b779), rgb(0x1f9e89), rgb(0x26828e), rgb(0x31688e), rgb(0x3e4989), rgb(0x482878), rgb(0x440154),
}

func (c *chart) svg() ([]byte, error) {
	const width, height, margin = 6.5 * vg.Inch, 3.8 * vg.Inch, 8
	p, legend := c.frame()
	add := map[form]func(*plot.Plot, *plot.Legend) error{plainLines: c.addLines, stackedAreas: c.addAreas, stackedBars: c.addBars}[c.form]
	if err := add(p, legend); err != nil {
		return nil, err
	}
	canvas := vgsvg.New(width, height)
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	whole = draw.Crop(whole, margin, -margin, margin, -margin)
	// The legend stands beside the plot, where it hides no data. The viewer's font may be wider than ours.
	legendWidth := min(1.15*legend.Rectangle(whole).Size().X, width/3)
	p.Draw(draw.Crop(whole, 0, -legendWidth-2*margin, 0, 0))
	legend.Draw(draw.Crop(whole, whole.Size().X-legendWidth, 0, 0, -3*margin))

	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	// Few machines have the font whose measures were used, and most have one with the same.
	return bytes.ReplaceAll(svg.Bytes(), []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,sans-serif")), err
}

func (c *chart) frame() (*plot.Plot, *plot.Legend) {
	p, legend := plot.New(), plot.NewLegend()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = c.Title, c.x, c.y
	p.Title.Padding, p.X.Padding, p.Y.Padding = 8, 0, 0
	p.X.Min, p.Y.Min = 0, 0
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(roundTicks), plot.TickerFunc(roundTicks)
	legend.Top, legend.Left, legend.Padding, legend.ThumbnailWidth = true, true, 3, 14
	for size, fonts := range map[font.Length][]*font.Font{
		12: {&p.Title.TextStyle.Font},
		10: {&p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &legend.TextStyle.Font},
	} {
		for _, f := range fonts {
			f.Variant, f.Size = "Sans", size
		}
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = rgb(0xe4e7eb), rgb(0xe4e7eb)
	p.Add(grid)
	return p, &legend
}

// roundTicks marks multiples of 1, 2 or 5 times a power of ten. The library's own choose the likes of 9 and 18.
func roundTicks(_, most float64) []plot.Tick {
	if most <= 0 {
		return nil
	}
	power := math.Pow(10, math.Floor(math.Log10(most/7)))
	steps := []float64{power, 2 * power, 5 * power, 10 * power}
	step := steps[slices.IndexFunc(steps, func(step float64) bool { return most/step < 8 })]
	var ticks []plot.Tick
	for i := 0.0; i*step <= most; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step, 'f', -1, 32)})
	}
	return ticks
}

func line(x, y []float64) (*plotter.Line, error) {
	points := make(plotter.XYs, len(x))
	for i := range points {
		points[i] = plotter.XY{X: x[i], Y: y[i]}
	}
	return plotter.NewLine(points)
}

func (c *chart) addLines(p *plot.Plot, legend *plot.Legend) error {
	for _, s := range c.series {
		solid, err := line(s.x, s.y)
		if err != nil {
			return err
		}
		dashed, err := line(s.x, s.target)
		if err != nil {
			return err
		}
		solid.Color, solid.Width = s.color, 1.8
		dashed.Color, dashed.Width, dashed.Dashes = s.color, 0.9, []vg.Length{4, 3}
		p.Add(dashed, solid)
		legend.Add(s.name, solid)
	}
	p.Y.Max *= 1.03 // Or the highest line would be cut in half.
	return nil
}

// addAreas draws the whole stack in the last series' colour, and each lower sum over it.
func (c *chart) addAreas(p *plot.Plot, legend *plot.Legend) error {
	sum := make([]float64, len(c.series[0].y))
	var areas []*plotter.Line
	for _, s := range c.series {
		for i, y := range s.y {
			sum[i] += y
		}
		area, err := line(s.x, sum)
		if err != nil {
			return err
		}
		area.FillColor, area.Width = s.color, 0
		areas = append(areas, area)
	}
	for i, area := range slices.Backward(areas) {
		p.Add(area)
		legend.Add(c.series[i].name, area)
	}
	return nil
}

func (c *chart) addBars(p *plot.Plot, legend *plot.Legend) error {
	var below *plotter.BarChart
	for _, s := range c.series {
		bar, err := plotter.NewBarChart(plotter.Values(s.y), min(40, 140/vg.Length(len(c.bars))))
		if err != nil {
			return err
		}
		bar.Horizontal, bar.Color, bar.LineStyle.Width = true, s.color, 0
		if below != nil {
			bar.StackOn(below)
		}
		below = bar
		p.Add(bar)
		legend.Add(s.name, bar)
	}
	p.NominalY(c.bars...)
	p.Y.Min, p.Y.Max, p.Y.Padding = -0.6, float64(len(c.bars))-0.4, 16
	p.Y.Scale = plot.InvertedScale{Normalizer: p.Y.Scale}
	return nil
}
