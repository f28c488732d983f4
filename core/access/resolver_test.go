package access

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func newResolver(t *testing.T, kind string, options ResolverOptions) *Resolver {
	t.Helper()
	r, err := NewResolver(kind, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSuppliedAndDefaultGroupsNeedNoLookup(t *testing.T) {
	for _, c := range []struct {
		kind           string
		supplied, want []string
	}{{"ldap", []string{"ops"}, []string{"ops"}}, {"", []string{"ops"}, []string{"ops"}}, {"", nil, []string{"ana"}}} {
		got, ok, err := newResolver(t, c.kind, ResolverOptions{}).Cached(User{Name: "ana", Groups: c.supplied})
		if !ok || err != nil || !slices.Equal(got.Groups, c.want) {
			t.Errorf("%+v: got %v, %v, %v", c, got, ok, err)
		}
	}
	if _, err := newResolver(t, "", ResolverOptions{}).Resolve(t.Context(), User{}); err == nil {
		t.Error("a user with no name was resolved")
	}
}

func TestHostGroupsMatchTheSystems(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command("id", "-Gn", me.Username).Output()
	if err != nil {
		t.Fatal(err)
	}
	r := newResolver(t, "os", ResolverOptions{})
	got, err := r.Resolve(t.Context(), User{Name: me.Username})
	want := strings.Fields(string(output))
	if err != nil || !slices.Equal(slices.Sorted(slices.Values(got.Groups)), slices.Sorted(slices.Values(want))) || got.Groups[0] != want[0] {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := r.Resolve(t.Context(), User{Name: "no-such-user"}); err == nil {
		t.Error("an unknown user was resolved")
	}
}

func TestAnswersAreRememberedForTheirLifetime(t *testing.T) {
	for lifetime, failure := range map[time.Duration]error{successLifetime: nil, failureLifetime: errors.New("down")} {
		now := time.Unix(0, 0)
		r := newResolver(t, "os", ResolverOptions{Now: func() time.Time { return now }})
		r.lookup = func(context.Context, string) ([]string, error) { return []string{"ops"}, failure }
		ana := User{Name: "ana"}
		if _, err := r.Resolve(t.Context(), ana); !errors.Is(err, failure) {
			t.Fatalf("got %v, want %v", err, failure)
		}
		now = now.Add(lifetime - time.Second)
		if _, ok, err := r.Cached(ana); !ok || !errors.Is(err, failure) {
			t.Errorf("just within %v: %v, %v", lifetime, ok, err)
		}
		now = now.Add(time.Second)
		if _, ok, _ := r.Cached(ana); ok {
			t.Errorf("still remembered after %v", lifetime)
		}
		now = now.Add(sweepInterval)
		if _, _ = r.Resolve(t.Context(), User{Name: "raj"}); len(r.answers) != 1 {
			t.Errorf("the expired answer is still held: %v", r.answers)
		}
	}
}

func TestABurstAsksOncePerUserAndFewAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const users = 50
		var lookups, running atomic.Int32
		r := newResolver(t, "os", ResolverOptions{})
		r.lookup = func(_ context.Context, name string) ([]string, error) {
			lookups.Add(1)
			if running.Add(1) > maxLookups {
				t.Error("too many lookups at once")
			}
			defer running.Add(-1)
			time.Sleep(time.Second)
			return []string{name + "s"}, nil
		}
		var callers sync.WaitGroup
		for i := range 10 * users {
			callers.Go(func() {
				name := fmt.Sprint("user", i%users)
				if got, err := r.Resolve(t.Context(), User{Name: name}); err != nil || got.Groups[0] != name+"s" {
					t.Errorf("%s: %v, %v", name, got, err)
				}
			})
		}
		if callers.Wait(); lookups.Load() != users {
			t.Errorf("%d lookups for %d users", lookups.Load(), users)
		}
	})
}

func TestACallerWhoGivesUpDoesNotFailTheLookup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newResolver(t, "os", ResolverOptions{})
		r.lookup = func(ctx context.Context, _ string) ([]string, error) {
			time.Sleep(2 * time.Second)
			return []string{"ops"}, ctx.Err()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := r.Resolve(impatient, User{Name: "ana"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the first caller got %v", err)
		}
		if _, err := r.Resolve(t.Context(), User{Name: "ana"}); err != nil {
			t.Errorf("the second caller got %v", err)
		}
	})
}
