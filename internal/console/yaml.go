package console

import (
	"bytes"
	"slices"
)

// blockYAML lays compact JSON out as YAML. JSON's scalars are YAML's too, so only the
// punctuation changes. The YAML library takes twenty times as long over a large list.
func blockYAML(json []byte) []byte {
	w := yamlWriter{rest: json, out: make([]byte, 0, len(json)*3/2)}
	w.value(0, false)
	return w.out
}

type yamlWriter struct{ rest, out []byte }

// value writes the next value, either after a key's colon or where its first line begins.
func (w *yamlWriter) value(indent int, afterKey bool) {
	opening := w.rest[0]
	if opening != '{' && opening != '[' || w.atClosing(1) {
		if afterKey {
			w.out = append(w.out, ' ')
		}
		w.out = append(append(w.out, w.scalar()...), '\n')
		return
	}
	if afterKey {
		w.newLine(indent)
	}
	for first := true; !w.atClosing(0); first = false {
		w.rest = w.rest[1:] // the opening bracket, or a comma
		if !first {
			w.indent(indent)
		}
		if opening == '[' {
			w.out = append(w.out, "- "...)
		} else {
			w.key(indent)
		}
		w.value(indent+2, opening == '{')
	}
	w.rest = w.rest[1:]
}

func (w *yamlWriter) atClosing(i int) bool { return w.rest[i] == '}' || w.rest[i] == ']' }

func (w *yamlWriter) newLine(indent int) {
	w.out = append(w.out, '\n')
	w.indent(indent)
}

func (w *yamlWriter) indent(spaces int) {
	for range spaces {
		w.out = append(w.out, ' ')
	}
}

func (w *yamlWriter) key(indent int) {
	const longestImplicitKey = 1000
	if key := w.scalar(); len(key) > longestImplicitKey {
		w.out = append(append(w.out, "? "...), key...)
		w.newLine(indent)
	} else {
		w.out = append(w.out, key...)
	}
	w.out, w.rest = append(w.out, ':'), w.rest[1:]
}

// scalar takes the next string, number, literal, {} or []. It keeps the quotes around all but simple words.
func (w *yamlWriter) scalar() []byte {
	end := 1
	switch w.rest[0] {
	case '"':
		for ; w.rest[end] != '"'; end++ {
			if w.rest[end] == '\\' {
				end++
			}
		}
		end++
	case '{', '[':
		end++
	default:
		for end < len(w.rest) && w.rest[end] != ',' && !w.atClosing(end) {
			end++
		}
	}
	token := w.rest[:end]
	if w.rest = w.rest[end:]; token[0] == '"' && isWord(token[1:end-1]) {
		return token[1 : end-1]
	}
	return token
}

// reserved are the words that some version of YAML does not take for strings.
var reserved = bytes.Fields([]byte("y n yes no on off true false null"))

func isWord(text []byte) bool {
	for i, c := range text {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || (c < '-' || c > '9') && c != '_') { // - . / and the digits
			return false
		}
	}
	return len(text) > len("false") || len(text) > 0 && !slices.ContainsFunc(reserved, func(word []byte) bool { return bytes.EqualFold(word, text) })
}
