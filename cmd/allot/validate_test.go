package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/core/config"
)

const (
	validQueues   = "partitions:\n- queues:\n  - {name: a, submitacl: '*', resources: {max: {cpu: 0.5}}}\n"
	invalidQueues = "partitions:\n- queues:\n  - {name: a, submitacl: '*', parnet: true}\n"
	parnetError   = `error: queue root.a: unknown key "parnet"; did you mean "parent"?`
	validSummary  = "valid: 1 partition, 2 queues, 0 warnings"
)

func runValidate(stdin string, args ...string) (string, error) {
	var out strings.Builder
	cmd := rootCommand()
	cmd.SetArgs(append([]string{"validate"}, args...))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

func queuesBlock(key, text string) string {
	return "  " + key + ": |\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n"
}

func gzippedQueues(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return "binaryData:\n  queues.yaml.GZ: " + base64.StdEncoding.EncodeToString(buffer.Bytes()) + "\n"
}

func TestValidateFindsTheQueuesInAFile(t *testing.T) {
	const configMap = "kind: ConfigMap\ndata:\n"
	stale := configMap + queuesBlock("queues.yaml", invalidQueues)
	for name, c := range map[string]struct{ file, want string }{
		"plain":                       {validQueues, "stdin: " + validSummary},
		"plain, with an error":        {invalidQueues, "stdin:3: " + parnetError},
		"a misspelt top key":          {"partition: []", `did you mean "partitions"?`},
		"a ConfigMap":                 {stale, "stdin:6: " + parnetError},
		"saved on Windows":            {"\ufeff" + strings.ReplaceAll(stale, "\n", "\r\n"), "stdin:6: " + parnetError},
		"among other manifests":       {"kind: Namespace\n---\n" + stale + "---\n", "stdin:8: " + parnetError},
		"Helm values":                 {"image: x\nyunikornDefaults:\n" + queuesBlock("queues.yaml", validQueues), validSummary},
		"another policy group":        {stale + "  service.policyGroup: gpu\n" + queuesBlock("gpu.yaml", validQueues), validSummary},
		"a list in JSON":              {`{"items": [{"data": {"queues.yaml": ` + strconv.Quote(invalidQueues) + "}}]}", "stdin (queues.yaml on line 1):3: " + parnetError},
		"compressed beats plain":      {stale + gzippedQueues(validQueues), "stdin (queues.yaml.GZ on line 9): " + validSummary},
		"corrupt gzip":                {"binaryData: {queues.yaml.gz: AAAA}", "stdin:1: error: queues.yaml.gz is not gzip"},
		"gzip under data":             {"data: {queues.yaml.gz: AAAA}", "error: queues.yaml.gz is under data"},
		"too large, compressed":       {gzippedQueues(strings.Repeat(" ", config.MaxFileSize+1)), "error: the file is larger than the limit"},
		"a forgotten bar":             {strings.Replace(stale, " |", "", 1), "stdin:3: error: queues.yaml must be text"},
		"no queues":                   {configMap + "  log.level: INFO\n", `error: the file has no key "queues.yaml"`},
		"values with no queues":       {"defaults: {}", `error: the file has no key "queues.yaml"`},
		"values that list partitions": {"partitions: [default]\ndefaults:\n" + queuesBlock("queues.yaml", validQueues), validSummary},
		"a key's name in a comment":   {"# queues.yaml: ours\n" + validQueues, validSummary},
		"too many":                    {strings.Repeat("- queues.yaml: x\n", maxQueuesTexts+1), "limit of 100 queue configurations"},
		"a broken manifest":           {stale + "\tx: y\n", "error: not valid YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := runValidate(c.file, "-")
			if !strings.Contains(out, c.want) || (err == nil) != strings.HasSuffix(c.want, validSummary) {
				t.Errorf("got %v and\n%swant %s", err, out, c.want)
			}
		})
	}
}

func TestValidateComparesWithYuniKorn(t *testing.T) {
	out, err := runValidate(validQueues, "--yunikorn", "-")
	want := `stdin:3: differs from YuniKorn: queue root.a: cpu means vcore; YuniKorn takes it for a resource that no pod asks for
stdin:3: YuniKorn would refuse: queue root.a: "0.5" has a fraction or an exponent
stdin: ` + validSummary + "; under YuniKorn, 1 difference and 1 refusal\n"
	if err != nil || out != want {
		t.Errorf("got %v and\n%s", err, out)
	}
}

func TestValidateWarnsOfAnEmptyFile(t *testing.T) {
	if out, err := runValidate("", "-"); err != nil || !strings.Contains(out, "warning: the configuration is empty") {
		t.Errorf("got %v and\n%s", err, out)
	}
}

func TestValidateGoesOnAfterAFileThatItCannotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queues.yaml")
	if err := os.WriteFile(path, []byte(validQueues), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := runValidate("", path+".absent", path)
	if err == nil || !strings.Contains(out, "no such file") || !strings.Contains(out, path+": "+validSummary) {
		t.Errorf("got %v and\n%s", err, out)
	}
}
