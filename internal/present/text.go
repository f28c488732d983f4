// Package present turns the query service's answers into what people read. The command
// line (internal/console) and the web UI (gateway/ui) only lay out what it gives them, so
// the two agree on every word, unit and bar.
//
//	text.go         counts, ages, and names made safe to show
//	gauge.go        the arithmetic of usage bars
//	account.go      users and groups, which look alike
//	explanation.go  the sentences of an explanation
//	event.go        events in words
//	request.go      the partition to show, filters, and streamed lists
package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Plain writes each character that is not visible text as its Go escape, such as \x1b or
// \u202e. A name that a user chose then cannot steer a terminal, reverse what follows
// it, or pass for a line of its own.
func Plain(text string) string {
	if !strings.ContainsFunc(text, Hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if Hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Hidden says whether [Plain] escapes r.
func Hidden(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }

var english = message.NewPrinter(language.English)

// Number writes a count with its thousands apart.
func Number(n int64) string { return english.Sprint(n) }

// Count writes "1 pod" or "2,000 pods".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Duration writes a length of time in at most two units: "45s", "3m20s", "5h", "2d3h".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d)/time.Second)
	case d < time.Hour:
		return twoUnits(d, time.Minute, "m", time.Second, "s")
	case d < day:
		return twoUnits(d, time.Hour, "h", time.Minute, "m")
	default:
		return twoUnits(d, day, "d", time.Hour, "h")
	}
}

func twoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	text := fmt.Sprintf("%d%s", d/large, largeName)
	if rest := d % large / small; rest > 0 {
		text += fmt.Sprintf("%d%s", rest, smallName)
	}
	return text
}

// Age is how long ago a time of the query service was. It is empty for an unset time.
func Age(nanos int64) string {
	if nanos == 0 {
		return ""
	}
	return Duration(time.Since(time.Unix(0, nanos)))
}

// Capital starts text with a capital.
func Capital(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

// Sentence starts text with a capital and ends it with a full stop.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	return Capital(strings.TrimSuffix(text, ".")) + "."
}

// Pod is any of the messages that describe a pod.
type Pod interface {
	GetKey() string
	GetName() string
	GetNamespace() string
}

// PodName is namespace/name, or as much of it as the pod has, or else the pod's key.
func PodName(p Pod) string {
	switch {
	case p.GetName() == "":
		return p.GetKey()
	case p.GetNamespace() == "":
		return p.GetName()
	default:
		return p.GetNamespace() + "/" + p.GetName()
	}
}

// ByName sorts pods by their names, and returns them. The service has them by key, which tells people nothing.
func ByName[P Pod](pods []P) []P {
	slices.SortFunc(pods, func(a, b P) int {
		return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()), strings.Compare(a.GetKey(), b.GetKey()))
	})
	return pods
}

// PodState is "Placed" or "Evicting".
func PodState(p *allotv1.AllocationInfo) string {
	if p.GetPreempted() {
		return "Evicting"
	}
	return "Placed"
}

// Tone is how a state is coloured.
type Tone string

// The tones. Any other state has the empty one.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// ToneOf returns the tone of the state of an application, a pod, a node, a queue or a session.
func ToneOf(state string) Tone {
	switch state {
	case "Running", "Placed", "Schedulable", "Connected":
		return Good
	case "Accepted", "Resuming", "Waiting", "Cordoned", "Draining", "Syncing":
		return Warning
	case "Failing", "Failed", "Rejected", "Evicting", "Disconnected":
		return Bad
	default:
		return ""
	}
}
