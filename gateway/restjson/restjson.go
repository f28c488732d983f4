// Package restjson writes the query service's messages in YuniKorn's JSON.
//
// The form of each field comes from the proto files: its JSON name, and the option
// (allot.v1.rest) where it departs from the rule that what is empty is left out.
// Integers are bare numbers, map keys are sorted, and there is no white space.
//
// Each message type is compiled once into a list of functions over its Go struct.
// Protobuf's own reflection would box every map entry, and the node list has millions.
package restjson

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Marshal returns the JSON of m, with no final newline.
func Marshal(m proto.Message) []byte { return Append(nil, m) }

// Append appends the JSON of m to b.
func Append(b []byte, m proto.Message) []byte {
	v := reflect.ValueOf(m)
	return messageEncoder(v.Type())(b, v)
}

// Form returns how a field departs from the usual form.
func Form(field protoreflect.FieldDescriptor) allotv1.RestForm {
	return proto.GetExtension(field.Options(), allotv1.E_Rest).(allotv1.RestForm)
}

// Always reports whether a field is written even when it is empty.
func Always(field protoreflect.FieldDescriptor) bool {
	form := Form(field)
	return form == allotv1.RestForm_REST_FORM_ALWAYS || form == allotv1.RestForm_REST_FORM_QUOTED ||
		form == allotv1.RestForm_REST_FORM_NULLABLE
}

// IsTags reports whether a field is a list of tags, which is written as an object.
func IsTags(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == proto.MessageName(&allotv1.Tag{})
}

// An encoder appends the JSON of a value to b.
type encoder func(b []byte, v reflect.Value) []byte

// encoders holds the encoder of each pointer type of a message.
var encoders sync.Map

// messageEncoder compiles on first use, since a message may contain itself.
func messageEncoder(pointer reflect.Type) encoder {
	if known, ok := encoders.Load(pointer); ok {
		return known.(encoder)
	}
	compiled := sync.OnceValue(func() encoder { return compile(pointer.Elem()) })
	empty := reflect.Zero(pointer.Elem())
	known, _ := encoders.LoadOrStore(pointer, encoder(func(b []byte, v reflect.Value) []byte {
		if v.IsNil() {
			return compiled()(b, empty)
		}
		return compiled()(b, v.Elem())
	}))
	return known.(encoder)
}

// member is a field of a JSON object.
type member struct {
	key    string // with its quotes and colon
	index  int    // in the Go struct
	always bool
	encode encoder
}

// compile returns the encoder of a generated struct.
func compile(message reflect.Type) encoder {
	fields := reflect.New(message).Interface().(proto.Message).ProtoReflect().Descriptor().Fields()
	var members []member
	for i := range message.NumField() {
		// The tag of a generated field is "wire type,number,...".
		tag := strings.Split(message.Field(i).Tag.Get("protobuf"), ",")
		if len(tag) < 2 {
			continue
		}
		number, _ := strconv.Atoi(tag[1])
		field := fields.ByNumber(protoreflect.FieldNumber(number))
		if Form(field) == allotv1.RestForm_REST_FORM_NEVER {
			continue
		}
		encode := valueEncoder(message.Field(i).Type, field)
		if Form(field) == allotv1.RestForm_REST_FORM_INLINE {
			return func(b []byte, v reflect.Value) []byte { return encode(b, v.Field(i)) }
		}
		members = append(members, member{`"` + field.JSONName() + `":`, i, Always(field), encode})
	}
	return objectEncoder(members)
}

func objectEncoder(members []member) encoder {
	return func(b []byte, v reflect.Value) []byte {
		b = append(b, '{')
		for i := range members {
			m := &members[i]
			if value := v.Field(m.index); m.always || !isEmpty(value) {
				b = append(m.encode(append(b, m.key...), value), ',')
			}
		}
		return closeWith(b, '}')
	}
}

func isEmpty(v reflect.Value) bool {
	if kind := v.Kind(); kind == reflect.Map || kind == reflect.Slice {
		return v.Len() == 0
	}
	return v.IsZero()
}

// closeWith ends an object or array, each of whose items is followed by a comma.
func closeWith(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

// valueEncoder returns the encoder of the Go type t of a field, or of its elements.
func valueEncoder(t reflect.Type, field protoreflect.FieldDescriptor) encoder {
	switch t.Kind() {
	case reflect.Map:
		return mapEncoder(t, field.MapValue())
	case reflect.Slice:
		if IsTags(field) {
			return encodeTags
		}
		return listEncoder(valueEncoder(t.Elem(), field), Form(field) == allotv1.RestForm_REST_FORM_NULLABLE)
	case reflect.Pointer:
		if field.Message() != nil {
			return messageEncoder(t)
		}
		optional := valueEncoder(t.Elem(), field)
		return func(b []byte, v reflect.Value) []byte { return optional(b, v.Elem()) }
	case reflect.String:
		return func(b []byte, v reflect.Value) []byte { return AppendString(b, v.String()) }
	case reflect.Bool:
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendBool(b, v.Bool()) }
	case reflect.Float64:
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendFloat(b, v.Float(), 'f', -1, 64) }
	case reflect.Uint8, reflect.Uint32, reflect.Uint64:
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendUint(b, v.Uint(), 10) }
	case reflect.Int32, reflect.Int64:
		return integerEncoder(field)
	default:
		panic(fmt.Sprintf("restjson: field %s has a type with no JSON form", field.FullName()))
	}
}

func integerEncoder(field protoreflect.FieldDescriptor) encoder {
	switch form := Form(field); {
	case field.Enum() != nil && form != allotv1.RestForm_REST_FORM_NUMBER:
		return func(b []byte, v reflect.Value) []byte { return AppendString(b, v.Interface().(fmt.Stringer).String()) }
	case form == allotv1.RestForm_REST_FORM_QUOTED:
		return func(b []byte, v reflect.Value) []byte { return append(appendInt(append(b, '"'), v.Int()), '"') }
	default:
		return func(b []byte, v reflect.Value) []byte { return appendInt(b, v.Int()) }
	}
}

func listEncoder(element encoder, nullable bool) encoder {
	return func(b []byte, v reflect.Value) []byte {
		if nullable && v.Len() == 0 {
			return append(b, "null"...)
		}
		b = append(b, '[')
		for i := range v.Len() {
			b = append(element(b, v.Index(i)), ',')
		}
		return closeWith(b, ']')
	}
}

func encodeTags(b []byte, v reflect.Value) []byte {
	b = append(b, '{')
	for _, tag := range *v.Addr().Interface().(*[]*allotv1.Tag) {
		b = append(AppendString(append(AppendString(b, tag.GetKey()), ':'), tag.GetValue()), ',')
	}
	return closeWith(b, '}')
}

func mapEncoder(t reflect.Type, values protoreflect.FieldDescriptor) encoder {
	switch t {
	case reflect.TypeFor[map[string]string]():
		return func(b []byte, v reflect.Value) []byte {
			return appendMap(b, v.Interface().(map[string]string), AppendString)
		}
	case reflect.TypeFor[map[string]int64]():
		return func(b []byte, v reflect.Value) []byte {
			return appendMap(b, v.Interface().(map[string]int64), appendInt)
		}
	}
	element := valueEncoder(t.Elem(), values)
	return func(b []byte, v reflect.Value) []byte {
		entries := make(map[string]reflect.Value, v.Len())
		for key, value := range v.Seq2() {
			entries[key.String()] = value
		}
		return appendMap(b, entries, element)
	}
}

func appendMap[V any](b []byte, m map[string]V, appendValue func([]byte, V) []byte) []byte {
	keys := make([]string, 0, 16)
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	b = append(b, '{')
	for _, key := range keys {
		b = append(appendValue(append(AppendString(b, key), ':'), m[key]), ',')
	}
	return closeWith(b, '}')
}

func appendInt(b []byte, n int64) []byte { return strconv.AppendInt(b, n, 10) }

// plain marks the bytes that stand for themselves in a JSON string.
var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`"\<>&`, c)
	}
	return table
}()

// AppendString appends s as a JSON string that is safe inside HTML.
func AppendString(b []byte, s string) []byte {
	for i := range len(s) {
		if !plain[s[i]] {
			escaped, _ := json.Marshal(s) // cannot fail on a string
			return append(b, escaped...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
