package access

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/testprocess"
)

// slapdConfig follows Debian's layout. The dynlist overlay works out memberOf.
const slapdConfig = `
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/dyngroup.schema
modulepath /usr/lib/ldap
moduleload back_mdb
moduleload dynlist
TLSCertificateFile %[1]s/cert.pem
TLSCertificateKeyFile %[1]s/key.pem
database mdb
directory %[1]s
suffix dc=example,dc=org
rootdn cn=admin,dc=example,dc=org
rootpw secret
overlay dynlist
dynlist-attrset groupOfURLs memberURL member+memberOf@groupOfNames
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFiles(t *testing.T, directory string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(content+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// startSlapd serves testdata/people.ldif, in the clear and with a certificate that nobody trusts.
func startSlapd(t *testing.T) (port, sslPort string) {
	directory := t.TempDir()
	web := httptest.NewTLSServer(nil)
	web.Close()
	certificate := web.TLS.Certificates[0]
	writeFiles(t, directory, map[string]string{
		"slapd.conf": fmt.Sprintf(slapdConfig, directory),
		"cert.pem":   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})),
		"key.pem":    string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})),
	})
	config := filepath.Join(directory, "slapd.conf")
	if output, err := exec.Command("/usr/sbin/slapadd", "-f", config, "-l", "testdata/people.ldif").CombinedOutput(); err != nil {
		t.Fatalf("slapadd, from Debian's package slapd: %v\n%s", err, output)
	}
	plain, secure := testprocess.FreeAddress(t), testprocess.FreeAddress(t)
	slapd := testprocess.Start(t, "/usr/sbin/slapd", "-d", "0", "-f", config, "-h", "ldap://"+plain+" ldaps://"+secure)
	slapd.AwaitListener(plain)
	slapd.AwaitListener(secure)
	return portOf(plain), portOf(secure)
}

func secrets(t *testing.T, port string, changes map[string]string) string {
	files := map[string]string{
		"Host": "127.0.0.1", "Port": port, "BaseDN": "dc=example,dc=org", "Filter": "(&(uid=%s))",
		"GroupAttr": "memberOf", "ReturnAttr": "memberOf", "BindUser": "cn=admin,dc=example,dc=org", "BindPassword": "secret",
	}
	maps.Copy(files, changes)
	directory := t.TempDir()
	writeFiles(t, directory, files)
	return directory
}

func TestLDAP(t *testing.T) {
	port, sslPort := startSlapd(t)
	anas := []string{"ana", "ml, eu", "ops"}
	for name, c := range map[string]struct {
		user    string
		changes map[string]string
		want    []string
		wantErr string
	}{
		"a member":                 {user: "ana", want: anas},
		"a user in no group":       {user: "raj", want: []string{"raj"}},
		"an unknown user":          {user: "li", want: []string{"li"}},
		"a name stays text":        {user: "a*", want: []string{"a*"}},
		"a name with brackets":     {user: "x)(uid=ana", want: []string{"x)(uid=ana"}},
		"another attribute":        {user: "ana", changes: map[string]string{"GroupAttr": "OU"}, want: []string{"ana", "research"}},
		"TLS, unverified":          {user: "ana", changes: map[string]string{"Port": sslPort, "SSL": "true", "Insecure": "True"}, want: anas},
		"TLS verifies by default":  {user: "ana", changes: map[string]string{"Port": sslPort, "SSL": "true"}, wantErr: "certificate"},
		"a slip never means clear": {user: "ana", changes: map[string]string{"SSL": "ture"}, wantErr: "SSL must be true or false"},
		"a wrong password":         {user: "ana", changes: map[string]string{"BindPassword": "guess"}, wantErr: "Invalid Credentials"},
		"missing settings":         {user: "ana", changes: map[string]string{"Host": "", "BaseDN": ""}, wantErr: "missing or empty: Host, BaseDN"},
		"a filter without a user":  {user: "raj", changes: map[string]string{"Filter": "(uid=ana)"}, wantErr: "needs a %s"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newResolver(t, "ldap", ResolverOptions{LDAPDirectory: secrets(t, port, c.changes)})
			got, err := r.Resolve(t.Context(), User{Name: c.user})
			if (err == nil) != (c.wantErr == "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Fatalf("got the error %v, want %q", err, c.wantErr)
			}
			if groups := slices.Sorted(slices.Values(got.Groups)); !slices.Equal(groups, c.want) {
				t.Errorf("got %q, want %q", groups, c.want)
			}
		})
	}
}

func TestLDAPGivesUpOnAServerThatStalls(t *testing.T) {
	stalled := must(net.Listen("tcp", "127.0.0.1:0"))
	defer stalled.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := ldapSecrets(secrets(t, portOf(stalled.Addr().String()), nil)).groups(ctx, "ana"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
