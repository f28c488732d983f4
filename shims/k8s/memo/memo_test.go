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

	with := func(index int, part string) string {
		parts := strings.Split(sealed, ".")
		parts[index] = part
		return strings.Join(parts, ".")
	}
	for name, c := range map[string]struct {
		text, application string
		pod               types.UID
	}{
		"copied to another pod":        {sealed, "job", "other"},
		"moved to another application": {sealed, "other", "uid"},
		"application changed":          {with(3, "other"), "other", "uid"},
		"fields run together":          {with(3, "ob"), "ob", "uidj"},
		"revision raised":              {with(0, "8"), "job", "uid"},
		"queue changed":                {with(1, encoding.EncodeToString([]byte("root.b"))), "job", "uid"},
		"signature left out":           {with(2, ""), "job", "uid"},
		"another key":                  {NewSigner([]byte("guess")).Seal(sample, "uid"), "job", "uid"},
		"prose":                        {"run in root.b", "job", "uid"},
		"empty":                        {"", "job", "uid"},
	} {
		if got := signer.Later(nil, c.text, c.application, c.pod); got != nil {
			t.Errorf("%s: accepted %v", name, got)
		}
	}
}

func TestAMemoProvesInWhichApplicationAPodWasBound(t *testing.T) {
	signer := NewSigner([]byte("key"))
	sealed := signer.Seal(&allotv1.Memo{ApplicationId: "job.v2"}, "uid")
	if got := signer.Application("edited", sealed, "uid"); got != "job.v2" {
		t.Errorf("a relabelled pod is in %q", got)
	}
	if got := signer.Application("own", sealed, "other"); got != "own" {
		t.Errorf("a copied memo put a pod in %q", got)
	}
}

func BenchmarkSeal(b *testing.B) {
	signer := NewSigner([]byte("key"))
	for b.Loop() {
		signer.Seal(sample, "0b0e8b4e-3f53-4c4a-9d0c-1f0f6f4f5a11")
	}
}
