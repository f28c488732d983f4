package settings_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/allot-scheduler/allot/shims/k8s/settings"
)

type files = map[string][]byte

func configMap(name string, data map[string]string, binaryData files) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data, BinaryData: binaryData}
}

func compress(text string) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return compressed.Bytes()
}

func TestConfigMapsMergeKeyByKey(t *testing.T) {
	got, err := settings.Merge(
		configMap("defaults", settings.Values{"a": "plain", "b": "defaults"}, files{"a.GZ": compress("compressed"), "c.gz": compress("defaults")}),
		nil,
		configMap("configs", settings.Values{"c": "configs", "d": "configs"}, nil),
	)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(settings.Values{"a": "compressed", "b": "defaults", "c": "configs", "d": "configs"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnreadableKeyIsNeverAbsent(t *testing.T) {
	good := compress("partitions: []")
	damaged := bytes.Clone(good)
	damaged[len(damaged)-6]++
	// Concatenated streams are one stream, which makes a bomb cheaply.
	overHalf := bytes.Repeat(compress(strings.Repeat("#", 1<<20)), settings.MaxUncompressedSize>>21+1)
	for want, bad := range map[string]*corev1.ConfigMap{
		"invalid header":           configMap("c", nil, files{"queues.yaml.gz": []byte("partitions: []")}),
		"unexpected EOF":           configMap("c", nil, files{"queues.yaml.gz": good[:len(good)-9]}),
		"invalid checksum":         configMap("c", nil, files{"queues.yaml.gz": damaged}),
		"uncompressed: EOF":        configMap("c", nil, files{"queues.yaml.gz": nil}),
		"more than 32 MiB":         configMap("c", nil, files{"a.gz": overHalf, "queues.yaml.gz": overHalf}),
		"belongs under binaryData": configMap("c", settings.Values{"queues.yaml.gz": "H4sI"}, nil),
		"save it as UTF-8":         configMap("c", nil, files{"queues.yaml": []byte("\xff\xfep\x00")}),
	} {
		got, err := settings.Load(bad)
		if got != nil || err == nil || !strings.HasPrefix(err.Error(), "ConfigMap c: queues.yaml") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzSavedValuesReadBack(f *testing.F) {
	f.Add("queues.yaml", strings.Repeat("# long\n", 20_000))
	f.Add("twice.gz", "short")
	f.Add("log.level", "\xff")
	f.Fuzz(func(t *testing.T, key, value string) {
		want := settings.Values{key: value}
		data, binaryData := want.ConfigMapData()
		if got, err := settings.Merge(configMap("saved", data, binaryData)); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%q reads back as %.80q, %v", key, got, err)
		}
	})
}
