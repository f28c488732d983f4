package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"go.uber.org/zap"
)

// tlsFiles are the paths of one side's certificate and key, and of the authorities
// that it trusts. Any may be empty.
type tlsFiles struct {
	cert, key, authorities string
}

// load reads the files into a configuration that suits a client or a server.
func (f tlsFiles) load() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if (f.cert == "") != (f.key == "") {
		return nil, errors.New("a TLS certificate and its key must be given together")
	}
	if f.cert != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, fmt.Errorf("loading %s and %s: %w", f.cert, f.key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if f.authorities != "" {
		data, err := os.ReadFile(f.authorities)
		if err != nil {
			return nil, fmt.Errorf("reading certificate authorities: %w", err)
		}
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.authorities)
		}
		config.RootCAs, config.ClientCAs, config.ClientAuth = pool, pool, tls.VerifyClientCertIfGiven
	}
	return config, nil
}

// rotatingTLS gives each handshake what the files hold at that moment.
type rotatingTLS struct {
	files tlsFiles
	log   *zap.Logger
	good  atomic.Pointer[tls.Config]
}

func (f tlsFiles) rotating(log *zap.Logger) (*rotatingTLS, error) {
	config, err := f.load()
	if err != nil {
		return nil, err
	}
	r := &rotatingTLS{files: f, log: log}
	r.good.Store(config)
	return r, nil
}

// current falls back on the last good files, because a certificate and its key are
// not replaced at the same instant.
func (r *rotatingTLS) current() *tls.Config {
	if config, err := r.files.load(); err != nil {
		r.log.Warn("keeping the previous TLS files", zap.Error(err))
	} else {
		r.good.Store(config)
	}
	return r.good.Load().Clone()
}

// server returns the configuration of a listener that speaks the given protocols.
func (r *rotatingTLS) server(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		// A resumed session would outlive the certificates that it began with.
		SessionTicketsDisabled: true,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			config := r.current()
			config.NextProtos, config.SessionTicketsDisabled = protocols, true
			return config, nil
		},
	}
}
