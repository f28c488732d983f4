package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func reference() string { return string(must(os.ReadFile("../../docs/configuration.md"))) }

func TestTheReferencesExamplesLoadWithoutWarnings(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(reference(), -1)
	if len(examples) == 0 {
		t.Fatal("the reference has no examples")
	}
	for _, example := range examples {
		if report := Check([]byte(example[1])); len(report.Errors)+len(report.Warnings) > 0 {
			t.Errorf("%v %v in\n%s", report.Errors, report.Warnings, example[1])
		}
	}
}

func TestTheReferenceNamesEveryKeyAndProperty(t *testing.T) {
	text := reference()
	for entry := range schema {
		for _, key := range keysOf(entry) {
			if !regexp.MustCompile("[`.]" + key + "[`.]").MatchString(text) {
				t.Errorf("the key %s of %v is missing", key, entry)
			}
		}
	}
	for key := range properties {
		if !strings.Contains(text, "`"+key+"`") {
			t.Errorf("the property %s is missing", key)
		}
	}
}
