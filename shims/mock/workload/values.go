package workload

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/api/quantity"
)

// The types here are the values of a workload file. Each reports its faults as a
// yaml.TypeError, which the decoder collects, so that one run shows them all.

func faultAt(line int, err error) error {
	if err == nil {
		return nil
	}
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %v", line, err)}}
}

// scalar parses a single value, quoted or bare.
func scalar[T any](node *yaml.Node, into *T, parse func(text string) (T, error)) (err error) {
	if node.Kind != yaml.ScalarNode {
		return faultAt(node.Line, errors.New("expected a single value here"))
	}
	*into, err = parse(strings.TrimSpace(node.Value))
	return faultAt(node.Line, err)
}

// located is a value that remembers its line.
type located[T any] struct {
	line  lineNumber
	value T
}

// UnmarshalYAML has the form that keeps the decoder's check for unknown keys.
func (l *located[T]) UnmarshalYAML(decode func(any) error) error {
	if err := decode(&l.line); err != nil {
		return err
	}
	return decode(&l.value)
}

type lineNumber int

func (l *lineNumber) UnmarshalYAML(node *yaml.Node) error {
	*l = lineNumber(node.Line)
	return nil
}

// maxCount bounds any number of nodes, jobs or pods.
const maxCount = 10_000_000

type count int

func (c *count) UnmarshalYAML(node *yaml.Node) error { return scalar(node, c, parseCount) }

func parseCount(text string) (count, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < 0 || n > maxCount {
		return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, maxCount)
	}
	return count(n), nil
}

func (c *count) or(fallback int) int {
	if c == nil {
		return fallback
	}
	return int(*c)
}

type seriesCount count

func (c *seriesCount) UnmarshalYAML(node *yaml.Node) error {
	if strings.EqualFold(node.Value, "endless") {
		*c = Endless
		return nil
	}
	return (*count)(c).UnmarshalYAML(node)
}

type integer int32

func (i *integer) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, i, func(text string) (integer, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number of 32 bits", text)
		}
		return integer(n), nil
	})
}

// factor is a positive number.
type factor float64

func (f *factor) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, f, func(text string) (factor, error) {
		value, err := strconv.ParseFloat(text, 64)
		if usable := value > 0 && !math.IsInf(value, 0); err != nil || !usable {
			return 0, fmt.Errorf("%q is not a number above 0", text)
		}
		return factor(value), nil
	})
}

type boolean bool

func (b *boolean) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, b, func(text string) (boolean, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", text)
	})
}

func (b *boolean) or(fallback bool) bool {
	if b == nil {
		return fallback
	}
	return bool(*b)
}

type duration time.Duration

func (d *duration) UnmarshalYAML(node *yaml.Node) error { return scalar(node, d, parseDuration) }

func parseDuration(text string) (duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a time such as 90s, 1h30m or 250ms", text)
	}
	return duration(d), nil
}

func (d *duration) or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return time.Duration(*d)
}

// runTime is "30s", "10s..2m" or "forever".
type runTime Range

func (r *runTime) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, r, func(text string) (runTime, error) {
		if strings.EqualFold(text, "forever") {
			return runTime(Exactly(Never)), nil
		}
		from, to, isRange := strings.Cut(text, "..")
		if !isRange {
			to = from
		}
		shortest, fromErr := parseDuration(from)
		longest, toErr := parseDuration(to)
		if fromErr != nil || toErr != nil || longest < shortest {
			return runTime{}, fmt.Errorf("%q is not a run time such as 30s, 10s..2m or forever", text)
		}
		return runTime{time.Duration(shortest), time.Duration(longest)}, nil
	})
}

// oneOrMore is a list that may be written as its only item.
type oneOrMore[T any] []T

func (o *oneOrMore[T]) UnmarshalYAML(decode func(any) error) error {
	var items []yaml.Node
	if decode(&items) == nil {
		return decode((*[]T)(o))
	}
	*o = make([]T, 1)
	return decode(&(*o)[0])
}

// deal returns the item for the i-th of a group, going round the list.
func (o oneOrMore[T]) deal(i int) (item T) {
	if len(o) > 0 {
		item = o[i%len(o)]
	}
	return item
}

type resources map[string]int64

func (r *resources) UnmarshalYAML(decode func(any) error) error {
	var written map[string]located[string]
	if err := decode(&written); err != nil {
		return err
	}
	var line lineNumber
	if err := decode(&line); err != nil {
		return err
	}
	*r = resources{}
	var faults []string
	for key, text := range written {
		name := quantity.CanonicalName(key)
		amount, err := quantity.Parse(name, text.value)
		if _, twice := (*r)[name]; twice {
			err = errors.New("cpu and vcore are the same resource; give only one")
		}
		if err != nil {
			faults = append(faults, fmt.Sprintf("line %d: %s: %v", max(line, text.line), key, err))
		}
		(*r)[name] = amount
	}
	if faults != nil {
		return &yaml.TypeError{Errors: faults}
	}
	return nil
}

// taint is written as for kubectl: "key", "key=value", "key=value:NoSchedule" or "key:NoSchedule".
type taint struct {
	key, value string
	hasValue   bool
	effect     allotv1.TaintEffect
}

var taintEffects = map[string]allotv1.TaintEffect{
	"":                 allotv1.TaintEffect_TAINT_EFFECT_UNSPECIFIED,
	"noschedule":       allotv1.TaintEffect_TAINT_EFFECT_NO_SCHEDULE,
	"prefernoschedule": allotv1.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE,
	"noexecute":        allotv1.TaintEffect_TAINT_EFFECT_NO_EXECUTE,
}

func (t *taint) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, t, func(text string) (t taint, err error) {
		pair, effect, _ := strings.Cut(text, ":")
		t.key, t.value, t.hasValue = strings.Cut(pair, "=")
		var known bool
		if t.effect, known = taintEffects[strings.ToLower(effect)]; !known || t.key == "" {
			err = fmt.Errorf("%q is not key[=value][:effect], with NoSchedule, PreferNoSchedule or NoExecute as the effect", text)
		}
		return t, err
	})
}

func (t taint) onNode() *allotv1.Taint {
	return &allotv1.Taint{Key: t.key, Value: t.value, Effect: max(t.effect, allotv1.TaintEffect_TAINT_EFFECT_NO_SCHEDULE)}
}

func (t taint) tolerated() *allotv1.Toleration {
	return &allotv1.Toleration{Key: strings.TrimPrefix(t.key, "*"), Value: t.value, AnyValue: !t.hasValue, Effect: t.effect}
}
