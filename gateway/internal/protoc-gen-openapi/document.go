package main

import "github.com/allot-scheduler/allot/gateway/openapi"

// The parts of OpenAPI 3.1 that the document uses.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Security   []map[string][]string           `json:"security"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components struct {
			Schemas         map[string]*schema           `json:"schemas"`
			SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
		} `json:"components"`
	}
	operation struct {
		ID          string              `json:"operationId"`
		Description string              `json:"description"`
		Parameters  []parameter         `json:"parameters,omitempty"`
		Body        *body               `json:"requestBody,omitempty"`
		Responses   map[string]response `json:"responses"`
	}
	parameter struct {
		Name        string  `json:"name"`
		In          string  `json:"in"`
		Description string  `json:"description,omitempty"`
		Required    bool    `json:"required,omitempty"`
		Schema      *schema `json:"schema"`
	}
	body struct {
		Description string           `json:"description"`
		Required    bool             `json:"required"`
		Content     map[string]media `json:"content"`
	}
	response struct {
		Description string            `json:"description"`
		Headers     map[string]header `json:"headers,omitempty"`
		Content     map[string]media  `json:"content"`
	}
	header struct {
		Description string  `json:"description"`
		Schema      *schema `json:"schema"`
	}
	media struct {
		Schema *schema `json:"schema"`
	}
)

// newDocument returns a document with all that does not come from the proto files.
func newDocument() *document {
	d := &document{
		OpenAPI: "3.1.0",
		Info: map[string]string{
			"title":   "Allot REST API",
			"version": "v1",
			"description": "Resources are vcore in thousandths of a core, memory in bytes, and any other name in its base unit. " +
				"Times are nanoseconds since the Unix epoch unless a field says otherwise. " +
				"A field that is not required is left out when it is zero, false or empty.",
		},
		// A gateway on loopback needs no token.
		Security: []map[string][]string{{"token": {}}, {}},
		Paths: map[string]map[string]operation{
			openapi.Path: {"get": {
				ID: "GetOpenAPI", Description: "Returns this document.",
				Responses: map[string]response{"200": {Description: "OK", Content: asJSON(typed("object"))}},
			}},
			"/debug/stack": {"get": {
				ID: "GetStack", Description: "Returns the goroutines of the process that runs the gateway.",
				Responses: map[string]response{"200": {Description: "OK", Content: asText("text/plain")}},
			}},
		},
	}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	d.Components.Schemas = map[string]*schema{"Error": {
		Type:       []string{"object"},
		Properties: map[string]*schema{"status_code": typed("integer"), "message": typed("string"), "description": typed("string")},
		Required:   []string{"status_code", "message", "description"},
	}}
	return d
}

func asJSON(s *schema) map[string]media { return map[string]media{"application/json": {s}} }

func asText(contentType string) map[string]media {
	return map[string]media{contentType: {typed("string")}}
}
