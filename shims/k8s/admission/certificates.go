package admission

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// The Secret holds two self-signed certificates that expire half a year apart, and the API server
// trusts both. Replicas serve the one that expires first, move on to the other a month before it
// does, and replace it two weeks later. So a certificate is trusted for months before any replica
// shows it, and for weeks after the last has stopped: no step depends on the order of two writes.
const (
	day        = 24 * time.Hour
	lifetime   = 365 * day
	retireAt   = 30 * day
	replaceAt  = 15 * day
	slotCount  = 2
	slotOffset = lifetime / slotCount
)

// certificates is the contents of the Secret, parsed, in order of expiry.
type certificates []tls.Certificate

// renew fills each slot of a Secret's data that is empty, damaged, for another host or about to expire.
func renew(data map[string][]byte, host string, now time.Time) (all certificates, changed bool, err error) {
	for slot := range slotCount {
		certKey, keyKey := fmt.Sprintf("tls%d.crt", slot+1), fmt.Sprintf("tls%d.key", slot+1)
		certificate, err := tls.X509KeyPair(data[certKey], data[keyKey])
		if err != nil || certificate.Leaf.VerifyHostname(host) != nil || certificate.Leaf.NotAfter.Sub(now) < replaceAt {
			options := certutil.SelfSignedCertKeyOptions{Host: host, MaxAge: time.Until(now.Add(lifetime))}
			if len(all) > 0 && all[0].Leaf.NotAfter.Sub(now) > lifetime-replaceAt {
				options.MaxAge -= slotOffset // The other one is new too.
			}
			if data[certKey], data[keyKey], err = certutil.GenerateSelfSignedCertKeyWithOptions(options); err != nil {
				return nil, false, err
			}
			if certificate, err = tls.X509KeyPair(data[certKey], data[keyKey]); err != nil {
				return nil, false, err
			}
			changed = true
		}
		all = append(all, certificate)
	}
	slices.SortFunc(all, func(a, b tls.Certificate) int { return a.Leaf.NotAfter.Compare(b.Leaf.NotAfter) })
	return all, changed, nil
}

// serving returns the certificate to show.
func (c certificates) serving(now time.Time) *tls.Certificate {
	if c[0].Leaf.NotAfter.Sub(now) > retireAt {
		return &c[0]
	}
	return &c[1]
}

// bundle returns the issuers, for the API server to trust.
func (c certificates) bundle() (bundle []byte) {
	for _, certificate := range c {
		issuer := certificate.Certificate[len(certificate.Certificate)-1]
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: issuer})...)
	}
	return bundle
}
