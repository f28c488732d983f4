package transport

import (
	"bytes"
	"crypto/subtle"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MinTokenLength rules out tokens that are easy to guess, and most that are half written.
const MinTokenLength = 16

// tokenFile is the path of a file with one token a line. It has two while one
// replaces the other. A file that is missing or malformed admits nobody.
type tokenFile string

// read returns at least one token, or an error.
func (f tokenFile) read() ([]string, error) {
	data, err := os.ReadFile(string(f))
	if err != nil {
		return nil, fmt.Errorf("reading a token: %w", err)
	}
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("reading a token from %s: %w", f, err)
	}
	var tokens []string
	for i, line := range strings.Split(string(text), "\n") {
		for token := range strings.SplitSeq(line, "\r") {
			if token = strings.TrimSpace(token); token == "" || token[0] == '#' {
				continue
			}
			if len(token) < MinTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
				return nil, fmt.Errorf("%s:%d: a token is at least %d printable ASCII characters, with no space", f, i+1, MinTokenLength)
			}
			tokens = append(tokens, token)
		}
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s holds no token", f)
	}
	return tokens, nil
}

// holds reports whether the file lists a token now.
func (f tokenFile) holds(token string) (bool, error) {
	tokens, err := f.read()
	found := 0
	for _, listed := range tokens {
		found |= subtle.ConstantTimeCompare([]byte(listed), []byte(token))
	}
	return found == 1, err
}

// bearer returns the token of an Authorization header, or "".
func bearer(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
