package memo

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/api/allotv1"
)

var sample = &allotv1.Memo{ApplicationId: "job", Revision: 7, Data: []byte("root.a")}

func TestOnlyTheLatestGenuineMemoCounts(t *testing.T) {
	signer := NewSigner([]byte("key"))
	sealed := signer.Seal(sample, "uid")
	if got := signer.Later(nil, sealed, "job", "uid"); !proto.Equal(got, sample) {
		t.Errorf("read back %v, want %v", got, sample)
	}
	if got := signer.Later(&allotv1.Memo{Revision: 6}, sealed, "job", "uid"); !proto.Equal(got, sample) {
		t.Errorf("kept revision %d over 7", got.GetRevision())
	}
	if got := signer.Later(&allotv1.Memo{Revision: 8}, sealed, "job", "uid"); got.GetRevision() != 8 {
		t.Errorf("went back to revision %d from 8", got.GetRevision())
	}

	parts := strings.Split(sealed, ".")
	for name, c := range map[string]struct {
		text, application string
		pod               types.UID
	}{
		"copied to another pod":        {sealed, "job", "other"},
		"moved to another application": {sealed, "other", "uid"},
		"fields run together":          {sealed, "ob", "uidj"},
		"revision raised":              {"8." + parts[1] + "." + parts[2], "job", "uid"},
		"queue changed":                {"7." + encoding.EncodeToString([]byte("root.b")) + "." + parts[2], "job", "uid"},
		"signature left out":           {"7." + parts[1], "job", "uid"},
		"another key":                  {NewSigner([]byte("guess")).Seal(sample, "uid"), "job", "uid"},
		"prose":                        {"run in root.b", "job", "uid"},
		"empty":                        {"", "job", "uid"},
	} {
		if got := signer.Later(nil, c.text, c.application, c.pod); got != nil {
			t.Errorf("%s: accepted %v", name, got)
		}
	}
}

func BenchmarkSeal(b *testing.B) {
	signer := NewSigner([]byte("key"))
	for b.Loop() {
		signer.Seal(sample, "0b0e8b4e-3f53-4c4a-9d0c-1f0f6f4f5a11")
	}
}
