package workload

import (
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// queues takes a queues.yaml that is written into the workload, as YAML or as a block of text.
func (r *reader) queues(at time.Duration, node *yaml.Node) Queues {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	q := Queues{At: at, source: r.path}
	switch {
	case node.IsZero() || node.Tag == "!!null":
	case node.Kind == yaml.ScalarNode && node.Style == yaml.LiteralStyle:
		q.Text, q.sourceLine = node.Value, func(line int) int { return node.Line + line }
	case node.Kind == yaml.MappingNode:
		text, err := yaml.Marshal(node)
		var again yaml.Node
		if err != nil || yaml.Unmarshal(text, &again) != nil {
			r.fail(lineNumber(node.Line), "the queues may use only anchors that they define themselves")
			break
		}
		lines := map[int]int{}
		matchLines(again.Content[0], node, lines)
		q.Text, q.sourceLine = string(text), func(line int) int { return max(lines[line], node.Line) }
	default:
		r.fail(lineNumber(node.Line), "queues must hold what a queues.yaml does, beginning with partitions")
	}
	return q
}

// matchLines maps each line of a tree that was written out again to the line that it came from.
func matchLines(again, original *yaml.Node, lines map[int]int) {
	if _, known := lines[again.Line]; !known {
		lines[again.Line] = original.Line
	}
	for i := range min(len(again.Content), len(original.Content)) {
		matchLines(again.Content[i], original.Content[i], lines)
	}
}

// Locate rewrites what a core has said about the text, so that its line numbers are those of the workload file.
func (q Queues) Locate(message string) string {
	if q.sourceLine == nil {
		return message
	}
	message = lineReference.ReplaceAllStringFunc(message, func(reference string) string {
		return "line " + strconv.Itoa(q.sourceLine(lineOf(reference)))
	})
	return q.source + ": " + strings.ReplaceAll(message, "\n", "\n"+q.source+": ")
}
