package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-ldap/ldap/v3"
)

// ldapSecrets is the path of a directory with a file for each setting, as a mounted Secret has.
// Each lookup reads it afresh, so a new password needs no restart.
type ldapSecrets string

type ldapSettings struct {
	host, port             string
	ssl, insecure          bool
	bindUser, bindPassword string
	baseDN, filter         string
	groupAttribute         string
}

func (directory ldapSecrets) read() (ldapSettings, error) {
	var errs []error
	optional := func(key string) string {
		content, err := os.ReadFile(filepath.Join(string(directory), key))
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		return strings.TrimSpace(string(content))
	}
	var missing []string
	required := func(key string) string {
		value := optional(key)
		if value == "" {
			missing = append(missing, key)
		}
		return value
	}
	flag := func(key string) bool {
		on, err := strconv.ParseBool(cmp.Or(optional(key), "false"))
		if err != nil {
			errs = append(errs, fmt.Errorf("%s must be true or false", key))
		}
		return on
	}
	s := ldapSettings{
		host: required("Host"), port: optional("Port"), ssl: flag("SSL"), insecure: flag("Insecure"),
		bindUser: required("BindUser"), bindPassword: required("BindPassword"),
		baseDN: required("BaseDN"), filter: required("Filter"),
		groupAttribute: cmp.Or(optional("GroupAttr"), "memberOf"),
	}
	switch {
	case len(missing) > 0:
		errs = append(errs, fmt.Errorf("missing or empty: %s", strings.Join(missing, ", ")))
	case !strings.Contains(s.filter, "%s"):
		errs = append(errs, errors.New("the Filter needs a %s, which stands for the user's name"))
	}
	if err := errors.Join(errs...); err != nil {
		return ldapSettings{}, fmt.Errorf("LDAP settings in %s: %w", directory, err)
	}
	return s, nil
}

// groups returns a group of the user's own name, and then those that the directory gives.
func (directory ldapSecrets) groups(ctx context.Context, name string) ([]string, error) {
	settings, err := directory.read()
	if err != nil {
		return nil, err
	}
	entries, err := settings.search(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("asking LDAP server %s: %w", settings.host, cmp.Or(ctx.Err(), err))
	}
	groups := []string{name}
	for _, entry := range entries {
		for _, value := range entry.GetEqualFoldAttributeValues(settings.groupAttribute) {
			if group := groupName(value); group != name {
				groups = append(groups, group)
			}
		}
	}
	return groups, nil
}

func (s ldapSettings) search(ctx context.Context, name string) ([]*ldap.Entry, error) {
	socket, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	conn := ldap.NewConn(socket, s.ssl)
	conn.Start()
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if err := conn.Bind(s.bindUser, s.bindPassword); err != nil {
		return nil, err
	}
	result, err := conn.Search(&ldap.SearchRequest{
		BaseDN:     s.baseDN,
		Scope:      ldap.ScopeWholeSubtree,
		Filter:     strings.ReplaceAll(s.filter, "%s", ldap.EscapeFilter(name)),
		Attributes: []string{s.groupAttribute},
	})
	if err != nil {
		return nil, err
	}
	return result.Entries, nil
}

func (s ldapSettings) dial(ctx context.Context) (net.Conn, error) {
	if !s.ssl {
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.host, cmp.Or(s.port, ldap.DefaultLdapPort)))
	}
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: s.insecure}}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(s.host, cmp.Or(s.port, ldap.DefaultLdapsPort)))
}

// groupName returns "ops" for "cn=ops,ou=groups,dc=example,dc=org". What is not a DN is a name already.
func groupName(value string) string {
	if dn, err := ldap.ParseDN(value); err == nil && len(dn.RDNs) > 0 {
		return dn.RDNs[0].Attributes[0].Value
	}
	return value
}
