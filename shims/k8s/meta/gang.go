package meta

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The keys of KeyPolicyParameters.
const (
	timeoutParameter = "placeholderTimeoutInSeconds"
	styleParameter   = "gangSchedulingStyle"
)

// parameterSpellings maps what people write, in lower case, to what they mean.
var parameterSpellings = map[string]string{
	"placeholdertimeoutinseconds": timeoutParameter,
	"placeholdertimeoutseconds":   timeoutParameter,
	"placeholdertimeout":          timeoutParameter,
	"gangschedulingstyle":         styleParameter,
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// GangText is a pod's gang annotations, unparsed. Operators repeat them on every pod, so compare
// two of these before parsing again.
type GangText struct {
	// TaskGroups is empty if the pod defines no gang.
	TaskGroups string
	Parameters string
}

// GangTextOf returns a pod's gang annotations.
func GangTextOf(pod *metav1.ObjectMeta) GangText {
	return GangText{
		TaskGroups: strings.TrimSpace(pod.Annotations[KeyTaskGroups]),
		Parameters: pod.Annotations[KeyPolicyParameters],
	}
}

// Gang is what an application needs before any of it starts.
type Gang struct {
	Groups []TaskGroup
	// A Hard gang fails at its timeout, and never runs if it is malformed. Any other then goes
	// on pod by pod.
	Hard bool
	// TimeoutSeconds is 0 for the default.
	TimeoutSeconds uint32
	Warnings       []string
}

// Parse reads a gang. One bad task group voids them all, but the rest of the result still holds:
// Hard says whether the pods must wait for a correction or may run ungrouped.
func (t GangText) Parse() (Gang, error) {
	var gang Gang
	// Pairs are separated by spaces; commas and semicolons are common slips.
	for pair := range strings.FieldsFuncSeq(spacedEquals.ReplaceAllString(t.Parameters, "="), isSeparator) {
		gang.setParameter(pair)
	}
	if t.TaskGroups == "" {
		return gang, nil
	}
	groups, warnings, err := parseTaskGroups(t.TaskGroups)
	if err != nil {
		return gang, fmt.Errorf("annotation %s: %w", KeyTaskGroups, err)
	}
	gang.Groups = groups
	for _, warning := range warnings {
		gang.warn(KeyTaskGroups, warning)
	}
	return gang, nil
}

func isSeparator(r rune) bool {
	return strings.ContainsRune(" \t\r\n,;", r)
}

func (g *Gang) setParameter(pair string) {
	key, value, _ := strings.Cut(pair, "=")
	value = strings.Trim(value, `"'`)
	meant, known := parameterSpellings[strings.ToLower(key)]
	if !known {
		g.warn(KeyPolicyParameters, fmt.Sprintf("%.40q is ignored; the parameters are %s and %s", key, timeoutParameter, styleParameter))
		return
	}
	if key != meant {
		g.warn(KeyPolicyParameters, fmt.Sprintf("%s is read as %s", key, meant))
	}
	if meant == styleParameter {
		g.setStyle(value)
	} else {
		g.setTimeout(value)
	}
}

func (g *Gang) setStyle(value string) {
	g.Hard = strings.EqualFold(value, "Hard")
	style := "Soft"
	if g.Hard {
		style = "Hard"
	}
	if value != style {
		g.warn(KeyPolicyParameters, fmt.Sprintf("%s %.40q is read as %s; the styles are Hard and Soft", styleParameter, value, style))
	}
}

func (g *Gang) setTimeout(value string) {
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		g.warn(KeyPolicyParameters, fmt.Sprintf("%s %.40q is not a number of seconds, so the default applies", timeoutParameter, value))
		return
	}
	g.TimeoutSeconds = uint32(seconds)
}

// maxWarnings keeps a senseless annotation from becoming a flood of events.
const maxWarnings = 10

func (g *Gang) warn(key, warning string) {
	if len(g.Warnings) < maxWarnings {
		g.Warnings = append(g.Warnings, "annotation "+key+": "+warning)
	}
}
