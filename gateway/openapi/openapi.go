// Package openapi holds the OpenAPI document of the REST API.
//
// `make generate` writes it from the proto files, by the rules that package restjson follows.
package openapi

import (
	_ "embed"
	"encoding/json"
	"strings"
	"sync"
)

// Path is where the gateway serves the document.
const Path = "/ws/v1/openapi.json"

// Document is the document, in OpenAPI 3.1.
//
//go:embed openapi.json
var Document []byte

// Route is a method and a path such as /ws/v1/partition/{partition}/nodes.
type Route struct{ Method, Path string }

// Routes returns the routes in the document, in no order.
func Routes() []Route { return routes() }

var routes = sync.OnceValue(func() (routes []Route) {
	var document struct {
		Paths map[string]map[string]struct{}
	}
	if err := json.Unmarshal(Document, &document); err != nil {
		panic("the generated OpenAPI document is not JSON: " + err.Error())
	}
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, Route{strings.ToUpper(method), path})
		}
	}
	return routes
})
