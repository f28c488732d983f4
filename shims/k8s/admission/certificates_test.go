package admission

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"
)

const testHost = "allot-admission.allot.svc"

func mustRenew(t *testing.T, data map[string][]byte, host string, now time.Time) (certificates, bool) {
	t.Helper()
	all, changed, err := renew(data, host, now)
	if err != nil {
		t.Fatal(err)
	}
	return all, changed
}

func verify(certificate *tls.Certificate, bundle []byte, host string, now time.Time) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	_, err := certificate.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: now})
	return err
}

// A replica and the API server may each be a week behind the Secret, in either order.
func TestRenewalNeverLeavesAGap(t *testing.T) {
	data, now, renewals := map[string][]byte{}, time.Now(), 0
	before, _ := mustRenew(t, data, testHost, now)
	for range 2 * 52 {
		served := before.serving(now)
		now = now.Add(7 * day)
		after, changed := mustRenew(t, data, testHost, now)
		if changed {
			renewals++
		}
		if err := verify(served, after.bundle(), testHost, now); err != nil {
			t.Fatalf("a late replica, on %s: %v", now, err)
		}
		if err := verify(after.serving(now), before.bundle(), testHost, now); err != nil {
			t.Fatalf("a late API server, on %s: %v", now, err)
		}
		before = after
	}
	if renewals != 4 {
		t.Errorf("%d renewals in two years, want 4", renewals)
	}
}

func TestUselessCertificatesAreReplaced(t *testing.T) {
	data, now := map[string][]byte{"tls1.crt": []byte("damaged")}, time.Now()
	for _, c := range []struct {
		host string
		now  time.Time
	}{{testHost, now}, {"127.0.0.1", now}, {"127.0.0.1", now.Add(2 * lifetime)}} {
		all, changed := mustRenew(t, data, c.host, c.now)
		if err := verify(all.serving(c.now), all.bundle(), c.host, c.now); err != nil || !changed {
			t.Errorf("%+v: changed %t, %v", c, changed, err)
		}
	}
}
