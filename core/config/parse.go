package config

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A file past one of these limits is refused. Its depth is bounded by placement.MaxDepth.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 8 << 20
	// MaxPartitions is the most that one file lists.
	MaxPartitions = 1000
	// MaxQueues counts the queues of all partitions together.
	MaxQueues = 50_000
	// MaxResourceNames is the most resources that one partition's settings name.
	MaxResourceNames = 64
	// maxRules counts the placement rules of all partitions together.
	maxRules = 50_000
)

// DefaultPartition is the name of a partition that is given none.
const DefaultPartition = "default"

// defaultText lets everybody submit, to a queue for each namespace.
const defaultText = `
partitions:
  - name: default
    placementrules:
      - name: tag
        value: namespace
        create: true
    queues:
      - name: root
        submitacl: '*'
`

var checksumEntry = regexp.MustCompile(`checksum: .{0,64}`)

// Parse reads and checks a file. Empty text gives the built-in default. The error is a [Problems].
func Parse(text []byte) (*Config, error) {
	report := check(text, false)
	if report.Config == nil {
		return nil, report.Errors
	}
	return report.Config, nil
}

// Check is [Parse] with everything that the validator found, the comparison with YuniKorn included.
func Check(text []byte) Report { return check(text, true) }

func check(text []byte, compares bool) Report {
	c := &checker{compares: compares, paths: map[*QueueEntry]string{}}
	config := scope{checker: c}.read(text)
	report := Report{
		Errors:      c.errors.problems(c.paths),
		Warnings:    c.warnings.problems(c.paths),
		Differences: c.differences.problems(c.paths),
		Refusals:    c.refusals.problems(c.paths),
	}
	if len(report.Errors) == 0 {
		config.Warnings = report.Warnings
		report.Config = config
	}
	return report
}

// UTF8 returns a file's text in UTF-8, without a byte order mark.
func UTF8(file []byte) string {
	// These decoders replace what they cannot read, so there is no error.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	return string(text)
}

// read returns a Config that is complete only if it reported no error.
func (s scope) read(file []byte) *Config {
	if len(file) > MaxFileSize {
		s.errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
		return nil
	}
	text := UTF8(file)
	if strings.TrimSpace(text) == "" {
		text, file = defaultText, []byte(defaultText)
	}
	document, ok := s.decode(text)
	if !ok {
		return nil
	}
	config := &Config{
		Checksum:         fmt.Sprintf("%X", sha256.Sum256(checksumEntry.ReplaceAll(file, nil))),
		DeclaredChecksum: document.Checksum,
		Text:             text,
		Document:         document,
		Partitions:       s.at(document).partitions(document),
	}
	document.Checksum = config.Checksum
	return config
}
