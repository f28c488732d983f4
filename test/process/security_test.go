package process

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/testprocess"
)

func TestNoProgramListensBeyondLoopbackUnguarded(t *testing.T) {
	t.Parallel()
	for command, flag := range map[string]string{
		"core --listen :0 --http 127.0.0.1:0": "--insecure-grpc",
		"core --listen 127.0.0.1:0 --http :0": "--insecure-http",
		"demo --listen 127.0.0.1:0 --http :0": "--insecure-http",
	} {
		p := allot(t, strings.Fields(command)...)
		if p.Wait().ExitCode() != 1 || !strings.Contains(p.Stderr(), flag) {
			t.Errorf("%s wrote %q, want a refusal that names %s", p, p.Stderr(), flag)
		}
	}
}

func TestTheProgramsWorkTogetherWithTLSAndTokens(t *testing.T) {
	t.Parallel()
	// Package httptest has a certificate for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	encode := func(name, kind string, der []byte) string {
		return writeFile(t, name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	cert := encode("tls.crt", "CERTIFICATE", lender.Certificate().Raw)
	key := encode("tls.key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t))
	const httpToken = "the-token-of-browsers"
	shim, reader := writeFile(t, "shim", "the-token-of-the-shim"), writeFile(t, "reader", "the-token-of-readers")
	c := startCore(t, "--tls-cert-file", cert, "--tls-key-file", key, "--shim-token-file", "default="+shim,
		"--reader-token-file", reader, "--http-token-file", writeFile(t, "http", httpToken))
	as := func(token string, args ...string) *testprocess.Process {
		return allot(t, append(args, "--core", c.grpc, "--core-ca-file", cert, "--core-token-file", token)...)
	}

	as(reader, "mock", "fill", "--scale", "0.01").Await("cannot open a session")
	as(shim, "mock", "fill", "--scale", "0.01", "--partition", "gpu").Await(`not for .*gpu`)
	if summary := summaryOf(t, as(shim, "mock", "fill", "--scale", "0.01", "--json")); summary.Placed != 500 {
		t.Errorf("%d pods were placed", summary.Placed)
	}
	as(shim, "get", "queues").Await("reader")
	as(reader, "get", "queues").Await("root")
	allot(t, "get", "queues", "--core", c.grpc+","+testprocess.FreeAddress(t), "--core-ca-file", cert).Await("refused the credential")

	staying := as(writeFile(t, "copy", "the-token-of-the-shim"), "mock", "fill", "--scale", "0.01", "--stay")
	staying.Await("The core has the cluster")
	if err := os.WriteFile(shim, []byte("the-next-token-of-the-shim"), 0o600); err != nil {
		t.Fatal(err)
	}
	staying.Await("(?s)has been withdrawn.*needs a valid token")

	if _, err := c.get("/ws/v1/partitions"); err == nil {
		t.Error("the REST API answered without a token")
	}
	// A URL's password is sent as a browser would send it.
	for _, path := range []string{"/ws/v1/partitions", "/"} {
		if body := must(get(t, "http://me:"+httpToken+"@"+c.http+path))(t); !strings.Contains(string(body), "default") {
			t.Errorf("%s gave %s", path, body)
		}
	}
	if state := c.Stop(); !state.Success() {
		t.Errorf("the core stopped with %v", state)
	}
}
