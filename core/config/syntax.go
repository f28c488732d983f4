package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// maxMarks leaves room for MaxQueues queues with an ACL, a guarantee and a max each.
const maxMarks = 1_000_000

// marks counts the characters that can start a value, wherever they stand. It bounds the work of
// the YAML parser, which makes a node of every value before anything can be checked.
func marks(text string) (n int) {
	for _, mark := range []string{",", ":", "?", "[", "{", "- ", "-\t", "-\n", "-\r", "-\u0085", "-\u2028", "-\u2029"} {
		n += strings.Count(text, mark)
	}
	return n
}

// Documents parses up to most YAML documents from the start of text. With a problem, it returns those before it.
func Documents(text string, most int) (documents []*yaml.Node, _ *Problem) {
	if marks(text) > maxMarks {
		return nil, &Problem{Cause: fmt.Sprintf("the file has more than the limit of %d commas, colons, question marks, opening brackets and list dashes", maxMarks)}
	}
	for parser := yaml.NewDecoder(strings.NewReader(text)); len(documents) < most; {
		document := &yaml.Node{}
		if err := parser.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return documents, new(syntaxProblem(text, err))
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// parseYAML returns the top node of the first document, which is null if the text is all comments.
func (s scope) parseYAML(text string) (*yaml.Node, bool) {
	documents, problem := Documents(text, 2)
	switch {
	case len(documents) == 0 && problem == nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}, true
	case len(documents) == 0:
		s.line = problem.Line
		s.errorf("%s", problem.Cause)
		return nil, false
	case len(documents) > 1 && !isNull(documents[1].Content[0]):
		s.line = documents[1].Line
		s.warnf("only the first YAML document is read, so what follows here has no effect")
	}
	return documents[0].Content[0], true
}

// syntaxProblem explains the YAML parser's error for text, and finds the line where the parser names none.
func syntaxProblem(text string, err error) Problem {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		line = lineAt(text, strings.Index(text, "*"+anchor[1]))
	} else if strings.HasPrefix(cause, "control characters") {
		line = lineAt(text, strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }))
	}
	problem := Problem{Line: max(line, 1)}
	// The parser often names a line next to the one at fault.
	number := 0
	for content := range strings.Lines(text) {
		if number++; number < problem.Line-1 {
			continue
		}
		if hint := syntaxHint(content); hint != "" {
			problem.Line, cause = number, hint
			break
		}
		if number > problem.Line {
			break
		}
	}
	problem.Cause = "not valid YAML: " + clip(cause, 200)
	return problem
}

// syntaxHint knows the slips for which the parser's own words do not help.
func syntaxHint(line string) string {
	content := strings.TrimLeftFunc(line, unicode.IsSpace)
	indent := line[:len(line)-len(content)]
	switch content = strings.TrimSpace(content); {
	case content != "" && strings.Trim(indent, " ") != "":
		return "the line is indented with a tab or a no-break space; use plain spaces"
	case strings.Contains(content, ":\u00a0"):
		return "a no-break space follows the colon; use a plain space"
	case strings.HasPrefix(content, "```"):
		return "this is a Markdown code fence; remove it"
	case strings.HasSuffix(content, ": *"), content == "- *", strings.HasSuffix(content, "[*]"):
		return `a * needs quotes, as in "*"`
	}
	return ""
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
