package meta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/allot-scheduler/allot/api/quantity"
)

// decode is json.Unmarshal with errors for people who have never seen our Go types. An
// annotation that was made from a file may begin with a byte order mark.
func decode[T any](text []byte, into *T) error {
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, syntax)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s must be %s, not a JSON %.40s",
			mismatch.Field, jsonKind(mismatch.Type.Kind()), mismatch.Value)))
	}
	return err
}

func jsonKind(kind reflect.Kind) string {
	switch kind {
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.String:
		return "a string"
	default:
		return "a whole number"
	}
}

// amounts is a JSON object of quantities, each a string or a bare number.
type amounts map[string]json.RawMessage

// resources converts amounts to Kubernetes' names and units.
func (a amounts) resources() (list corev1.ResourceList, warnings []string, err error) {
	list = make(corev1.ResourceList, len(a))
	for _, name := range slices.Sorted(maps.Keys(a)) {
		amount, err := parseQuantity(name, strings.Trim(string(a[name]), `"`))
		if err != nil {
			return nil, nil, err
		}
		if name != quantity.VCore {
			list[corev1.ResourceName(name)] = amount
			continue
		}
		if _, both := list[corev1.ResourceCPU]; both {
			return nil, nil, errors.New("cpu and vcore are the same resource; keep cpu")
		}
		// YuniKorn takes this name as it takes any but cpu: in the core's own unit.
		cores := resource.NewMilliQuantity(amount.Value(), resource.DecimalSI)
		list[corev1.ResourceCPU] = *cores
		warnings = append(warnings, fmt.Sprintf("vcore counts thousandths of a core here, so this is cpu %s; write cpu instead", cores))
	}
	return list, warnings, nil
}

const maxQuantityLength = 64

// hugeExponent matches what would keep resource.ParseQuantity busy for minutes.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d\d`)

func parseQuantity(name, text string) (resource.Quantity, error) {
	if len(validation.IsQualifiedName(name)) > 0 {
		return resource.Quantity{}, fmt.Errorf("%.80q is not a resource name such as cpu or nvidia.com/gpu", name)
	}
	fail := func(problem string) (resource.Quantity, error) {
		return resource.Quantity{}, fmt.Errorf("%s: %.40q %s", name, text, problem)
	}
	text = strings.TrimSpace(text)
	if len(text) > maxQuantityLength || hugeExponent.MatchString(text) {
		return fail("is out of range")
	}
	amount, err := resource.ParseQuantity(text)
	switch {
	case err != nil:
		return fail("is not a quantity such as 2, 500m or 8Gi")
	case amount.Sign() < 0:
		return fail("is negative")
	case overflows(corev1.ResourceName(name), amount.AsApproximateFloat64()):
		return fail("is out of range")
	}
	return amount, nil
}

// overflows reports whether an amount is too large for the integers that the core counts in.
func overflows(name corev1.ResourceName, amount float64) bool {
	if name == corev1.ResourceCPU {
		amount *= 1000
	}
	return amount >= math.MaxInt64
}
