package transport_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	shimToken   = "shim-token-0123456789"
	gpuToken    = "gpu-shim-token-0123456789"
	readerToken = "reader-token-0123456789"
	otherToken  = "another-token-0123456789"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// file writes a new file and returns its path.
func file(t *testing.T, text string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "file"), text)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one that says %q", err, text)
	}
}

// inBackground runs serve until the test ends.
func inBackground(t *testing.T, serve func(context.Context) error) {
	done := make(chan error)
	go func() { done <- serve(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("serving: %v", err)
		}
	})
}

// identity is a certificate and its key.
type identity struct {
	certificate     *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM string
}

func newAuthority() identity {
	return identity{}.sign(&x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
}

func (ca identity) server() identity {
	return ca.sign(&x509.Certificate{DNSNames: []string{"core.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

func (ca identity) client(organization string, units ...string) identity {
	return ca.sign(&x509.Certificate{Subject: pkix.Name{Organization: []string{organization}, OrganizationalUnit: units}})
}

// sign issues a certificate. The zero identity makes it sign itself.
func (ca identity) sign(template *x509.Certificate) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.Subject.CommonName = rand.Text()
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if ca.key == nil {
		ca = identity{certificate: template, key: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key))
	return identity{
		certificate: must(x509.ParseCertificate(der)),
		key:         key,
		certPEM:     string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		keyPEM:      string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})),
	}
}
