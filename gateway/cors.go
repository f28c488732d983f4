package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/allot-scheduler/allot/gateway/internal/reply"
)

// origins is the set of origins whose pages may read the API.
type origins map[string]bool

func parseOrigins(list []string) (origins, error) {
	set := origins{}
	for _, origin := range list {
		// A browser sends an origin in lower case, with no final slash.
		origin = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host) {
			return nil, fmt.Errorf(`origin %q must be a scheme and a host, such as https://example.com, or "*"`, origin)
		}
		set[origin] = true
	}
	return set, nil
}

// cors marks the answers to listed origins as readable, those to preflights and errors included.
func (o origins) cors(next http.Handler) http.Handler {
	if len(o) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, header := r.Header.Get("Origin"), w.Header()
		if o["*"] {
			origin = "*"
		} else {
			header.Add("Vary", "Origin")
		}
		if o[origin] {
			route, _ := match(r.URL)
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Methods", allow(route))
			header.Set("Access-Control-Allow-Headers", "X-Requested-With,Content-Type,Accept,Origin,Authorization")
			header.Set("Access-Control-Expose-Headers", reply.TotalHeader)
		}
		next.ServeHTTP(w, r)
	})
}
