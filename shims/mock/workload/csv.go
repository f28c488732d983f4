package workload

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxCellLength = 1024

// lineEnds lets package csv read the "CSV (Macintosh)" of spreadsheets, whose lines end in CR alone.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// record is one row of a table. Its methods note the first fault and carry on.
type record struct {
	columns map[string]int
	width   int
	cells   []string
	names   map[string]bool
	err     error
}

// readTable calls use for each row of a CSV file, whose header must name the columns. It stops at the first fault.
func readTable(path string, columns []string, use func(*record)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return err
	}
	reader := csv.NewReader(strings.NewReader(lineEnds.Replace(string(text))))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, true
	r := &record{names: map[string]bool{}}
	for {
		r.cells, err = reader.Read()
		switch {
		case errors.Is(err, io.EOF) && len(r.names) == 0:
			return fmt.Errorf("%s has no rows", path)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case strings.TrimSpace(strings.Join(r.cells, "")) == "":
			continue
		case r.columns == nil:
			r.readHeader(columns)
		case len(r.cells) > r.width && strings.TrimSpace(strings.Join(r.cells[r.width:], "")) != "":
			r.fail("the row has %d cells, and the header %d", len(r.cells), r.width)
		default:
			use(r)
		}
		if r.err != nil {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("%s: line %d: %w", path, line, r.err)
		}
	}
}

func (r *record) readHeader(required []string) {
	r.columns, r.width = map[string]int{}, len(r.cells)
	for _, column := range required {
		r.columns[column] = slices.IndexFunc(r.cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), column) })
		if r.columns[column] < 0 {
			r.fail("the header has no column %s; the first row must name %s, with commas between them", column, strings.Join(required, ", "))
		}
	}
}

func (r *record) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *record) text(column string) string {
	at := r.columns[column]
	switch {
	case at >= len(r.cells):
		return ""
	case len(r.cells[at]) > maxCellLength:
		r.fail("%s is longer than %d bytes", column, maxCellLength)
		return ""
	}
	return strings.TrimSpace(r.cells[at])
}

// name returns a cell that no other row may repeat.
func (r *record) name(column string) string {
	name := r.text(column)
	switch {
	case name == "":
		r.fail("%s is empty", column)
	case strings.EqualFold(name, "total"):
		r.fail("this looks like a row of totals; remove it")
	case r.names[name]:
		r.fail("%s %q is there twice", column, name)
	}
	r.names[name] = true
	return name
}

// number accepts "12.0" too, which is how data frames save a column that has gaps.
func (r *record) number(column string, limit int64) int64 {
	text := r.text(column)
	value, err := strconv.ParseFloat(text, 64)
	// "12.000" is twelve thousand in much of Europe.
	grouped := strings.HasSuffix(text, ".000")
	if err != nil || grouped || value != math.Trunc(value) || value < 0 || value > float64(limit) {
		r.fail("%s is %q, and must be a whole number from 0 to %d, without separators", column, text, limit)
		return 0
	}
	return int64(value)
}
