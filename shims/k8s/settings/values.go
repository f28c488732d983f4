// Package settings reads the scheduler's two ConfigMaps. The shim runs on what it returns, and
// the admission webhook refuses an edit that it would not accept, so a ConfigMap that was
// admitted never stops the next start.
//
// Reading has two steps. Merge turns ConfigMaps into Values, which are plain text by key, and
// Parse turns Values into Settings. The queues stay text here: only the core understands them.
package settings

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
)

// MaxUncompressedSize bounds what the compressed keys of one ConfigMap may hold together, in bytes.
const MaxUncompressedSize = 32 << 20

const compressedSuffix = ".gz"

// Values holds the merged keys of the ConfigMaps.
type Values map[string]string

// ConfigMapNames returns the ConfigMaps of a scheduler. The installer writes the first and the
// administrator the second, which wins. Both are optional.
func ConfigMapNames(scheduler string) (defaults, configs string) {
	return scheduler + "-defaults", scheduler + "-configs"
}

// LastGoodName returns the ConfigMap in which the shim of the default partition saves the last
// values that the core accepted.
func LastGoodName(scheduler string) string {
	return scheduler + "-last-good"
}

// Merge joins ConfigMaps key by key. A later one wins, and a nil one is empty. A binaryData key
// that ends in .gz is uncompressed, and wins over the data key without that suffix.
//
// A key that cannot be read is an error. To take it as absent would put the open default queues
// in the place of the administrator's.
func Merge(configMaps ...*corev1.ConfigMap) (Values, error) {
	values, err := merge(configMaps)
	if err != nil {
		return nil, err
	}
	return values, nil
}

// merge returns the keys that can be read, even with an error.
func merge(configMaps []*corev1.ConfigMap) (Values, error) {
	values := Values{}
	var problems []error
	for _, configMap := range configMaps {
		if configMap == nil {
			continue
		}
		for _, problem := range values.add(configMap) {
			problems = append(problems, fmt.Errorf("ConfigMap %s: %w", configMap.Name, problem))
		}
	}
	return values, errors.Join(problems...)
}

func (v Values) add(configMap *corev1.ConfigMap) (problems []error) {
	for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
		if _, compressed := cutCompressedSuffix(key); compressed {
			problems = append(problems, fmt.Errorf("%s is under data; a compressed key belongs under binaryData", key))
			continue
		}
		v[key] = configMap.Data[key]
	}
	room := MaxUncompressedSize
	for _, key := range slices.Sorted(maps.Keys(configMap.BinaryData)) {
		name, compressed := cutCompressedSuffix(key)
		if !compressed {
			problems = append(problems, fmt.Errorf("%s is under binaryData but does not end in .gz; save it as UTF-8 text, or compress and rename it", key))
			continue
		}
		text, err := gunzip(configMap.BinaryData[key], room)
		if err != nil {
			// Going on would let each further key cost the whole limit again.
			return append(problems, fmt.Errorf("%s cannot be uncompressed: %w", key, err))
		}
		room -= len(text)
		v[name] = string(text)
	}
	return problems
}

func cutCompressedSuffix(key string) (name string, compressed bool) {
	at := len(key) - len(compressedSuffix)
	if at < 0 || !strings.EqualFold(key[at:], compressedSuffix) {
		return key, false
	}
	return key[:at], true
}

func gunzip(data []byte, limit int) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("the compressed keys hold more than %d MiB", MaxUncompressedSize>>20)
	}
	return text, err
}

// ConfigMapData returns the contents of a ConfigMap that Merge turns back into v. Long values
// are compressed, since they may have arrived that way and not fit otherwise.
func (v Values) ConfigMapData() (data map[string]string, binaryData map[string][]byte) {
	const longestPlain = 64 << 10
	data, binaryData = map[string]string{}, map[string][]byte{}
	for key, text := range v {
		if _, ambiguous := cutCompressedSuffix(key); len(text) <= longestPlain && utf8.ValidString(text) && !ambiguous {
			data[key] = text
			continue
		}
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		_, _ = io.WriteString(writer, text) // Writes to memory cannot fail.
		_ = writer.Close()
		binaryData[key+compressedSuffix] = compressed.Bytes()
	}
	return data, binaryData
}
