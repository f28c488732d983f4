package main

import (
	"encoding/json"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/gateway/restjson"
)

// schema is a JSON Schema.
type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        types              `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
}

// types is written as a bare name if there is only one, which more tools understand.
type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

func typed(name string) *schema { return &schema{Type: types{name}} }

func reference(name string) *schema { return &schema{Ref: "#/components/schemas/" + name} }

// message returns the schema of a message, and adds it to the components.
func (d *document) message(m *protogen.Message) *schema {
	for _, field := range m.Fields {
		if restjson.Form(field.Desc) == allotv1.RestForm_REST_FORM_INLINE {
			return d.field(field)
		}
	}
	name := m.GoIdent.GoName
	if d.Components.Schemas[name] != nil {
		return reference(name)
	}
	object := &schema{Type: types{"object"}, Description: text(m.Comments), Properties: map[string]*schema{}}
	d.Components.Schemas[name] = object
	for _, field := range m.Fields {
		if restjson.Form(field.Desc) == allotv1.RestForm_REST_FORM_NEVER {
			continue
		}
		property := d.field(field)
		property.Description = text(field.Comments)
		object.Properties[field.Desc.JSONName()] = property
		if restjson.Always(field.Desc) {
			object.Required = append(object.Required, field.Desc.JSONName())
		}
	}
	return reference(name)
}

func (d *document) field(field *protogen.Field) *schema {
	switch {
	case field.Desc.IsMap():
		return &schema{Type: types{"object"}, Values: d.element(field.Message.Fields[1])}
	case restjson.IsTags(field.Desc):
		return &schema{Type: types{"object"}, Values: typed("string")}
	case restjson.Form(field.Desc) == allotv1.RestForm_REST_FORM_NULLABLE:
		return &schema{Type: types{"array", "null"}, Items: d.element(field)}
	case field.Desc.IsList():
		return &schema{Type: types{"array"}, Items: d.element(field)}
	default:
		return d.element(field)
	}
}

// element returns the schema of one value of a field.
func (d *document) element(field *protogen.Field) *schema {
	switch form, kind := restjson.Form(field.Desc), field.Desc.Kind(); {
	case form == allotv1.RestForm_REST_FORM_QUOTED:
		return &schema{Type: types{"string"}, Pattern: "^-?[0-9]+$"}
	case kind == protoreflect.MessageKind:
		return d.message(field.Message)
	case kind == protoreflect.EnumKind && form != allotv1.RestForm_REST_FORM_NUMBER:
		names := typed("string")
		for _, value := range field.Enum.Values {
			names.Enum = append(names.Enum, string(value.Desc.Name()))
		}
		return names
	case kind == protoreflect.StringKind || kind == protoreflect.BytesKind:
		return typed("string")
	case kind == protoreflect.BoolKind:
		return typed("boolean")
	case kind == protoreflect.DoubleKind:
		return typed("number")
	case kind == protoreflect.Int32Kind || kind == protoreflect.EnumKind:
		return &schema{Type: types{"integer"}, Format: "int32"}
	default:
		return &schema{Type: types{"integer"}, Format: "int64"}
	}
}
