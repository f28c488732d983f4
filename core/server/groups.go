package server

import (
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/engine"
)

// lookupRetry is the pause after a failed lookup. The resolver's memory of failures spares the directory.
const lookupRetry = 5 * time.Second

// groups declares applications to the engine with their users' groups. One whose
// groups are not at hand is declared as unresolved, and again when they are.
type groups struct {
	loop *loop
	// resolver is nil while no configuration says which to use, and lacking says why.
	resolver *access.Resolver
	lacking  string

	lookups map[string]*lookup // by user
	waiting map[string]*lookup // by application
}

// lookup is the search for one user's groups.
type lookup struct {
	user         string
	applications map[string]engine.Application
	cancel       context.CancelFunc
}

func newGroups(l *loop) *groups {
	return &groups{loop: l, lookups: map[string]*lookup{}, waiting: map[string]*lookup{}}
}

// declare passes on an application as the shim described it.
func (g *groups) declare(app engine.Application) error {
	resolved := app
	resolved.User, resolved.Unresolved = g.atHand(app)
	if err := g.loop.engine.UpdateApplication(resolved); err != nil {
		return err
	}
	if search := g.waiting[app.ID]; search != nil && (resolved.Unresolved == "" || search.user != app.User.Name) {
		g.forget(app.ID)
	}
	if resolved.Unresolved != "" {
		g.await(app)
	}
	return nil
}

// atHand returns an application's user with groups, or else without and with the reason.
func (g *groups) atHand(app engine.Application) (user access.User, unresolved string) {
	switch {
	case len(app.User.Groups) > 0:
		return app.User, ""
	case app.Memo != nil && app.Memo.User.Name != "":
		return app.Memo.User, ""
	case g.resolver == nil:
		return app.User, g.lacking
	}
	user, known, err := g.resolver.Cached(app.User)
	switch {
	case !known:
		return app.User, "looking up the groups of user " + app.User.Name
	case err != nil:
		return app.User, clip(err.Error())
	}
	return user, ""
}

func (g *groups) await(app engine.Application) {
	search := g.lookups[app.User.Name]
	if search == nil {
		search = &lookup{user: app.User.Name, applications: map[string]engine.Application{}, cancel: func() {}}
		g.lookups[search.user] = search
		g.start(search)
	}
	search.applications[app.ID] = app
	g.waiting[app.ID] = search
}

// forget stops resolving for an application.
func (g *groups) forget(id string) {
	search := g.waiting[id]
	if search == nil {
		return
	}
	delete(g.waiting, id)
	if delete(search.applications, id); len(search.applications) == 0 {
		search.cancel()
		delete(g.lookups, search.user)
	}
}

// start looks a user up, again and again, until the search is cancelled.
func (g *groups) start(search *lookup) {
	l, resolver := g.loop, g.resolver
	if resolver == nil || l.session == nil {
		return
	}
	ctx, cancel := context.WithCancel(l.session.ctx)
	search.cancel = cancel
	l.server.tasks.Go(func() error {
		reported := ""
		for ctx.Err() == nil {
			_, err := resolver.Resolve(ctx, access.User{Name: search.user})
			due := make(chan struct{})
			stop := l.server.options.Clock.AfterFunc(lookupRetry, func() { close(due) })
			if err == nil || err.Error() != reported {
				// This fails only when there is nobody left to tell.
				_ = l.partition.await(ctx, l.partition.calls, func(*loop) { g.answer(ctx, search, err) })
			}
			if err != nil {
				reported = err.Error()
			}
			select {
			case <-due:
			case <-ctx.Done():
				stop()
			}
		}
		return nil
	})
}

// answer acts on the outcome of a lookup, which the resolver now has at hand.
func (g *groups) answer(ctx context.Context, search *lookup, err error) {
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		g.loop.session.noisy.Warn("A user's applications wait for their groups", zap.String("user", search.user), zap.Error(err))
	}
	g.loop.advance()
	g.declareAgain(search)
}

func (g *groups) declareAgain(search *lookup) {
	for _, id := range slices.Sorted(maps.Keys(search.applications)) {
		if err := g.declare(search.applications[id]); err != nil {
			g.loop.output.reject(kindApplication, id, err)
			g.forget(id)
		}
	}
}

// use makes a kind of resolver the one for applications that have no groups yet.
func (g *groups) use(kind string) {
	resolver, err := g.loop.server.resolver(kind)
	if err != nil {
		g.suspend(err.Error())
	} else if resolver != g.resolver {
		g.replace(resolver, "")
	}
}

// suspend makes applications that have no groups wait, since any guess would stay with them.
func (g *groups) suspend(why string) { g.replace(nil, why) }

func (g *groups) replace(resolver *access.Resolver, lacking string) {
	g.stop()
	g.resolver, g.lacking = resolver, lacking
	for _, user := range slices.Sorted(maps.Keys(g.lookups)) {
		search := g.lookups[user]
		if g.declareAgain(search); len(search.applications) > 0 {
			g.start(search)
		}
	}
}

// isSearching reports whether an application may yet get its groups with no word from the shim.
func (g *groups) isSearching() bool { return g.resolver != nil && len(g.lookups) > 0 }

func (g *groups) stop() {
	for _, search := range g.lookups {
		search.cancel()
	}
}
