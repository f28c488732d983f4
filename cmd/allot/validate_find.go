package main

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/core/config"
)

// maxQueuesTexts is the most queue configurations that one file may hold.
const maxQueuesTexts = 100

// mayWrap is true of any file that is more than a queues.yaml. The rest are spared a second parse.
func mayWrap(text string) bool {
	text = strings.ToLower(text)
	for _, keyEnd := range []string{".yaml", ".gz", "kind", "defaults"} {
		for _, after := range strings.Split(text, keyEnd)[1:] {
			if strings.HasPrefix(strings.TrimLeft(after, "\"' \t\r\n"), ":") {
				return true
			}
		}
	}
	return false
}

// queuesText is a queue configuration that was found in a file.
type queuesText struct {
	content []byte
	// label names the key if the content's lines are its own, and is empty if they are the file's.
	label string
}

// findQueues returns the queue configurations in a file. They may be the file itself, or the values
// of keys named queues.yaml at any depth, which covers ConfigMaps, lists of them and Helm values.
func findQueues(file []byte) ([]queuesText, []config.Problem) {
	whole := []queuesText{{content: file}}
	if len(file) > config.MaxFileSize {
		return whole, nil
	}
	text := config.UTF8(file)
	if !mayWrap(text) {
		return whole, nil
	}
	parsed, problem := config.Documents(text, math.MaxInt)
	if problem != nil {
		return nil, []config.Problem{*problem}
	}
	documents := &yaml.Node{}
	for _, document := range parsed {
		documents.Content = append(documents.Content, document.Content...)
	}
	search := queuesSearch{key: policyGroup(documents) + ".yaml"}
	search.in(documents, nil)
	switch {
	case search.found() > maxQueuesTexts:
		return nil, []config.Problem{{Cause: fmt.Sprintf("the file holds more than the limit of %d queue configurations", maxQueuesTexts)}}
	case search.found() > 0:
		return search.texts, search.problems
	case slices.ContainsFunc(documents.Content, isManifestOrValues):
		return nil, []config.Problem{{Cause: fmt.Sprintf("the file has no key %q, so there is nothing to check", search.key)}}
	}
	return whole, nil
}

func isManifestOrValues(top *yaml.Node) bool {
	return valueOf(top, "kind") != nil || valueOf(top, "defaults") != nil || valueOf(top, "yunikornDefaults") != nil
}

// policyGroup returns the name of the key that holds the queues, without its suffix.
func policyGroup(documents *yaml.Node) string {
	group := "queues"
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if value := valueOf(node, "service.policyGroup"); value != nil && value.Value != "" {
			group = value.Value
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	visit(documents)
	return group
}

type queuesSearch struct {
	key      string
	texts    []queuesText
	problems []config.Problem
}

func (s *queuesSearch) found() int { return len(s.texts) + len(s.problems) }

func (s *queuesSearch) in(node, parent *yaml.Node) {
	for key, value := range entriesOf(node) {
		switch {
		case s.found() > maxQueuesTexts:
			return
		case s.isCompressed(key) && node == valueOf(parent, "data"):
			s.fail(key, "is under data; a compressed key belongs under binaryData")
		case s.isCompressed(key):
			s.uncompress(key, value)
		case key.Value == s.key && !s.hasCompressed(valueOf(parent, "binaryData")):
			s.take(key, value)
		}
	}
	for _, child := range node.Content {
		s.in(child, node)
	}
}

func (s *queuesSearch) isCompressed(key *yaml.Node) bool {
	suffix, ok := strings.CutPrefix(key.Value, s.key)
	return ok && strings.EqualFold(suffix, ".gz")
}

// hasCompressed finds the compressed key, which beats the plain one of the same ConfigMap.
func (s *queuesSearch) hasCompressed(binaryData *yaml.Node) bool {
	for key := range entriesOf(binaryData) {
		if s.isCompressed(key) {
			return true
		}
	}
	return false
}

func (s *queuesSearch) take(key, value *yaml.Node) {
	switch {
	case value.Kind != yaml.ScalarNode:
		s.fail(key, "must be text; put a | after the colon")
	case value.Style&yaml.LiteralStyle != 0:
		// Blank lines in front give each line the number that it has in the file.
		s.texts = append(s.texts, queuesText{content: []byte(strings.Repeat("\n", value.Line) + value.Value)})
	default:
		s.add(key, []byte(value.Value))
	}
}

func (s *queuesSearch) uncompress(key, value *yaml.Node) {
	var content []byte
	encoded := strings.Join(strings.Fields(value.Value), "")
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err == nil {
		content, err = readPastLimit(reader)
	}
	if err != nil {
		s.fail(key, "is not gzip in base64: "+err.Error())
		return
	}
	s.add(key, content)
}

func (s *queuesSearch) add(key *yaml.Node, content []byte) {
	s.texts = append(s.texts, queuesText{content: content, label: fmt.Sprintf(" (%s on line %d)", key.Value, key.Line)})
}

func (s *queuesSearch) fail(key *yaml.Node, cause string) {
	s.problems = append(s.problems, config.Problem{Line: key.Line, Cause: key.Value + " " + cause})
}

// entriesOf yields a mapping's keys and values, and nothing for any other node.
func entriesOf(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			value := pair[1]
			if value.Kind == yaml.AliasNode {
				value = value.Alias
			}
			if !yield(pair[0], value) {
				return
			}
		}
	}
}

func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range entriesOf(mapping) {
		if key.Value == name {
			return value
		}
	}
	return nil
}
