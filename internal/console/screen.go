package console

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/allot-scheduler/allot/internal/present"
)

// style is the parameter of a terminal's "select graphic rendition".
type style string

const (
	normal style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// cell is text that is safe to print. Make one with text or styled.
type cell struct {
	text  string
	style style
}

// text shows nothing as a dash, so that each row of a table has as many fields.
func text(s string) cell { return styled(s, normal) }

func styled(s string, as style) cell {
	if s == "" {
		return cell{"-", faint}
	}
	return cell{present.Plain(s), as}
}

func number(n int64) cell { return text(fmt.Sprint(n)) }

// waiting is a count that deserves a look unless it is 0.
func waiting(n int64) cell {
	if n == 0 {
		return number(0)
	}
	return styled(fmt.Sprint(n), yellow)
}

var toneStyles = map[present.Tone]style{present.Good: green, present.Warning: yellow, present.Bad: red}

func state(s string) cell { return styled(s, toneStyles[present.ToneOf(s)]) }

// bar draws a gauge in so many characters, and adds its percentage.
func bar(g present.Gauge, width int) cell {
	marks := g.Marks(width)
	steps := []rune(strings.Repeat("█", marks.Used) + strings.Repeat("▓", marks.Foreign-marks.Used) +
		strings.Repeat("▒", marks.Held-marks.Foreign) + strings.Repeat("·", width-marks.Held))
	if at := marks.Guaranteed - 1; at >= marks.Held {
		steps[at] = '┊'
	}
	as := cyan
	if g.Over() {
		as = red
	} else if g.Full() {
		as = yellow
	}
	return cell{fmt.Sprintf("%s %3d%%", string(steps), g.Percent()), as}
}

// smallBar is a bar with its amounts, for tables with several in a row.
func smallBar(g present.Gauge) cell {
	const width = 8
	if g.Absent() {
		return text("")
	}
	drawn := bar(g, width)
	drawn.text += " " + g.Format(g.Taken()) + "/" + g.Format(g.Scale)
	return drawn
}

// table is rows of cells, under a header if it has one.
type table struct {
	header []string
	rows   [][]cell
	indent string
}

func newTable(header ...string) *table { return &table{header: header} }

func (t *table) add(row ...cell) { t.rows = append(t.rows, row) }

// screen gathers an answer, so that it is written whole or not at all.
type screen struct {
	strings.Builder
	colour, headers bool
}

func (c *Console) screen() *screen { return &screen{colour: c.Colour, headers: !c.NoHeaders} }

func (c *Console) show(s *screen) error {
	_, err := fmt.Fprint(c.Out, s.String())
	return err
}

func (s *screen) write(c cell) {
	if s.colour && c.style != normal {
		s.WriteString("\x1b[" + string(c.style) + "m" + c.text + "\x1b[0m")
	} else {
		s.WriteString(c.text)
	}
}

// line writes cells with a space between them.
func (s *screen) line(cells ...cell) {
	for i, c := range cells {
		if i > 0 {
			s.WriteByte(' ')
		}
		s.write(c)
	}
	s.WriteByte('\n')
}

// section writes a table after a blank line and, unless it is empty, a title. An empty table is left out.
func (s *screen) section(title string, t *table) {
	if len(t.rows) == 0 {
		return
	}
	s.line()
	if title != "" {
		s.line(styled(title, bold))
		t.indent = "  "
	}
	s.table(t)
}

// The bars' characters are of ambiguous width, which terminals take as one whatever the locale.
var columns = &runewidth.Condition{}

// width spares the library, which looks for clusters of characters, the cells that have only ASCII and bars.
func (c cell) width() int {
	if strings.ContainsFunc(c.text, func(r rune) bool { return r >= utf8.RuneSelf && r != '·' && (r < '─' || r > '▟') }) {
		return columns.StringWidth(c.text)
	}
	return utf8.RuneCountInString(c.text)
}

func (s *screen) table(t *table) {
	const gap = 2
	rows := t.rows
	if s.headers && t.header != nil {
		header := make([]cell, len(t.header))
		for i, title := range t.header {
			header[i] = styled(strings.ToUpper(title), faint)
		}
		rows = append([][]cell{header}, rows...)
	}
	var widths []int
	for _, row := range rows {
		for i, c := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], c.width())
		}
	}
	for _, row := range rows {
		s.WriteString(t.indent)
		for i, c := range row {
			if s.write(c); i < len(row)-1 {
				s.WriteString(strings.Repeat(" ", widths[i]+gap-c.width()))
			}
		}
		s.WriteByte('\n')
	}
}

// showList prints a table of shown objects out of total, and says so if it has none or not all.
func (c *Console) showList(t *table, noun string, shown int, total int64) error {
	if total == 0 {
		c.note(fmt.Sprintf("No %ss match in partition %s.", noun, c.partition))
		return nil
	}
	s := c.screen()
	s.table(t)
	if err := c.show(s); err != nil {
		return err
	}
	if int64(shown) < total {
		c.note(fmt.Sprintf("Showing %d of %s; --limit 0 shows all.", shown, present.Count(total, noun)))
	}
	return nil
}
