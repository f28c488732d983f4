// Package memo keeps the core's memos in pod annotations, where users can reach them.
//
// The core trusts a memo: it names an application's queue and user. So each one is
// signed together with the application's ID and the UID of the pod that carries it. One
// that a user wrote, changed or copied to another pod does not verify and is ignored.
package memo

import (
	"cmp"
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

// Seal returns the annotation value for a pod: revision, data, signature and application,
// with dots between.
func (s *Signer) Seal(memo *allotv1.Memo, pod types.UID) string {
	text := strconv.AppendUint(make([]byte, 0, 256), memo.GetRevision(), 10)
	text = encoding.AppendEncode(append(text, '.'), memo.GetData())
	text = encoding.AppendEncode(append(text, '.'), s.sign(memo, pod))
	return string(append(append(text, '.'), memo.GetApplicationId()...))
}

// sealed is an annotation value that has been split and not verified.
type sealed struct {
	revision, data, signature, application string
}

func split(text string) (s sealed) {
	s.revision, text, _ = strings.Cut(text, ".")
	s.data, text, _ = strings.Cut(text, ".")
	s.signature, s.application, _ = strings.Cut(text, ".")
	return s
}

// open returns nil unless the memo is genuine.
func (s *Signer) open(parts sealed, pod types.UID) *allotv1.Memo {
	revision, revisionErr := strconv.ParseUint(parts.revision, 10, 64)
	data, dataErr := encoding.DecodeString(parts.data)
	signature, signatureErr := encoding.DecodeString(parts.signature)
	memo := &allotv1.Memo{ApplicationId: parts.application, Revision: revision, Data: data}
	if cmp.Or(revisionErr, dataErr, signatureErr) != nil || !hmac.Equal(signature, s.sign(memo, pod)) {
		return nil
	}
	return memo
}

// Application returns the ID of the application in which a pod was bound. That is the one
// that it states, unless its annotation value proves another: labels can be edited.
func (s *Signer) Application(stated, text string, pod types.UID) string {
	if parts := split(text); text != "" && parts.application != stated && s.open(parts, pod) != nil {
		return parts.application
	}
	return stated
}

// Later returns the memo in a pod's annotation value if it is genuine, the application's,
// and later than known, which may be nil. Otherwise it returns known. Most pods of an
// application carry the same revision, and cost no more than reading that number.
func (s *Signer) Later(known *allotv1.Memo, text, application string, pod types.UID) *allotv1.Memo {
	parts := split(text)
	revision, err := strconv.ParseUint(parts.revision, 10, 64)
	if err != nil || parts.application != application || known != nil && revision <= known.GetRevision() {
		return known
	}
	return cmp.Or(s.open(parts, pod), known)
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
