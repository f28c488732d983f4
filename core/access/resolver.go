package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// How long an answer is remembered.
	successLifetime = 300 * time.Second
	failureLifetime = 30 * time.Second
	sweepInterval   = time.Minute

	lookupTimeout = 10 * time.Second
	// maxLookups keeps a burst of new users from flooding the directory.
	maxLookups = 16
)

// ResolverOptions are a Resolver's surroundings. The zero value suits production.
type ResolverOptions struct {
	// LDAPDirectory holds a file for each LDAP setting. The default is /run/secrets/ldap.
	LDAPDirectory string
	// Now is the clock by which answers expire. The default is time.Now.
	Now func() time.Time
}

// Resolver finds the groups of users who come without any. It is safe for concurrent use.
// Callers share the lists of groups that it returns, and must not change them.
type Resolver struct {
	// lookup is nil for the default resolver, which asks nobody.
	lookup  func(ctx context.Context, name string) ([]string, error)
	now     func() time.Time
	slots   chan struct{}
	flights singleflight.Group

	mu        sync.RWMutex
	answers   map[string]answer
	nextSweep time.Time
}

type answer struct {
	user    User
	err     error
	expires time.Time
}

// NewResolver returns a resolver of a kind: "os" asks the host, "ldap" asks a directory, and ""
// gives each user one group of the user's own name.
func NewResolver(kind string, options ResolverOptions) (*Resolver, error) {
	r := &Resolver{now: options.Now, slots: make(chan struct{}, maxLookups), answers: map[string]answer{}}
	if r.now == nil {
		r.now = time.Now
	}
	switch kind {
	case "":
	case "os":
		r.lookup = hostGroups
	case "ldap":
		r.lookup = ldapSecrets(cmp.Or(options.LDAPDirectory, "/run/secrets/ldap")).groups
	default:
		return nil, fmt.Errorf("there is no group resolver %q", kind)
	}
	return r, nil
}

// Cached is Resolve for when the answer, which may be an error, is at hand. It never waits, and ok
// is false if a lookup is needed. Groups that come with the user are used as given.
func (r *Resolver) Cached(user User) (resolved User, ok bool, err error) {
	switch {
	case user.Name == "":
		return User{}, true, errors.New("the application has no user")
	case len(user.Groups) > 0:
		return user, true, nil
	case r.lookup == nil:
		return User{Name: user.Name, Groups: []string{user.Name}}, true, nil
	}
	r.mu.RLock()
	a, found := r.answers[user.Name]
	r.mu.RUnlock()
	if !found || !r.now().Before(a.expires) {
		return User{}, false, nil
	}
	return a.user, true, a.err
}

// Resolve returns the user with groups, and waits for a lookup if it must.
func (r *Resolver) Resolve(ctx context.Context, user User) (User, error) {
	if resolved, ok, err := r.Cached(user); ok {
		return resolved, err
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return User{}, ctx.Err()
	}
	// Others may share the lookup, so it outlives this caller's context.
	flight := r.flights.DoChan(user.Name, func() (any, error) { return r.fetch(context.WithoutCancel(ctx), user) })
	select {
	case result := <-flight:
		return result.Val.(User), result.Err
	case <-ctx.Done():
		return User{}, ctx.Err()
	}
}

func (r *Resolver) fetch(ctx context.Context, user User) (User, error) {
	if resolved, ok, err := r.Cached(user); ok {
		return resolved, err // It arrived while the caller waited for a slot.
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	groups, err := r.lookup(ctx, user.Name)
	now := r.now()
	a := answer{user: User{Name: user.Name, Groups: groups}, expires: now.Add(successLifetime)}
	if err != nil {
		a = answer{err: fmt.Errorf("finding the groups of user %q: %w", user.Name, err), expires: now.Add(failureLifetime)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.After(r.nextSweep) {
		maps.DeleteFunc(r.answers, func(_ string, old answer) bool { return !now.Before(old.expires) })
		r.nextSweep = now.Add(sweepInterval)
	}
	r.answers[user.Name] = a
	return a.user, a.err
}
