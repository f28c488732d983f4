// Package memo keeps the core's memos in pod annotations, where users can reach them.
//
// The core trusts a memo: it names an application's queue and user. So each one is
// signed together with the application's ID and the UID of the pod that carries it. One
// that a user wrote, changed or copied to another pod does not verify and is ignored.
package memo

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const signatureBytes = 16

var encoding = base64.RawURLEncoding

// Signer turns memos into annotation values and back. It is safe for concurrent use.
type Signer struct {
	macs sync.Pool
}

// NewSigner returns a signer for a secret key.
func NewSigner(key []byte) *Signer {
	return &Signer{macs: sync.Pool{New: func() any { return hmac.New(sha256.New, key) }}}
}

// Seal returns the annotation value for a pod: revision, data and signature, with dots between.
func (s *Signer) Seal(memo *allotv1.Memo, pod types.UID) string {
	text := strconv.AppendUint(make([]byte, 0, 256), memo.GetRevision(), 10)
	text = encoding.AppendEncode(append(text, '.'), memo.GetData())
	return string(encoding.AppendEncode(append(text, '.'), s.sign(memo, pod)))
}

// Later returns the memo in a pod's annotation value if it is genuine and later than
// known, which may be nil. Otherwise it returns known. Most pods of an application carry
// the same revision, and cost no more than reading that number.
func (s *Signer) Later(known *allotv1.Memo, text, application string, pod types.UID) *allotv1.Memo {
	number, rest, _ := strings.Cut(text, ".")
	revision, err := strconv.ParseUint(number, 10, 64)
	if err != nil || known != nil && revision <= known.GetRevision() {
		return known
	}
	dataText, signatureText, _ := strings.Cut(rest, ".")
	data, dataErr := encoding.DecodeString(dataText)
	signature, signatureErr := encoding.DecodeString(signatureText)
	memo := &allotv1.Memo{ApplicationId: application, Revision: revision, Data: data}
	if dataErr != nil || signatureErr != nil || !hmac.Equal(signature, s.sign(memo, pod)) {
		return known
	}
	return memo
}

func (s *Signer) sign(memo *allotv1.Memo, pod types.UID) []byte {
	message := binary.AppendUvarint(make([]byte, 0, 256), memo.GetRevision())
	for _, field := range []string{string(pod), memo.GetApplicationId()} {
		message = append(binary.AppendUvarint(message, uint64(len(field))), field...)
	}
	mac := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	mac.Write(append(message, memo.GetData()...))
	return mac.Sum(message[:0])[:signatureBytes]
}
