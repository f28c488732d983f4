package config

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/core/policy"
)

const (
	sortPolicyKey       = "application.sort.policy"
	priorityPolicyKey   = "priority.policy"
	priorityOffsetKey   = "priority.offset"
	preemptionPolicyKey = "preemption.policy"
	quotaDelayKey       = "quota.preemption.delay"
	backoffKey          = "application.unschedasks.backoff"
)

// properties has a setter for each key. A setter that returns an error leaves the default in
// place, and the error completes the sentence "the value ...".
var properties = map[string]func(p *Properties, value string) error{
	sortPolicyKey: func(p *Properties, value string) error {
		switch {
		case slices.Contains(policy.ApplicationSorts(), value):
			p.ApplicationSort = value
		case value != "stateaware":
			return errors.New("is unknown" + suggest(value, policy.ApplicationSorts()))
		}
		return nil
	},
	"application.sort.priority": func(p *Properties, value string) error {
		p.PriorityFirst = !strings.EqualFold(value, "disabled")
		return oneOf(value, "enabled", "disabled")
	},
	priorityPolicyKey: func(p *Properties, value string) error {
		p.PriorityFence = strings.EqualFold(value, "fence")
		return oneOf(value, "default", "fence")
	},
	priorityOffsetKey: func(p *Properties, value string) error {
		offset, err := strconv.ParseInt(value, 10, 32)
		if err != nil {
			return errors.New("is not a whole number of 32 bits")
		}
		p.PriorityOffset = int32(offset)
		return nil
	},
	preemptionPolicyKey: func(p *Properties, value string) error {
		p.PreemptionFence = strings.EqualFold(value, "fence")
		p.PreemptionDisabled = strings.EqualFold(value, "disabled")
		return oneOf(value, "default", "fence", "disabled")
	},
	"preemption.delay": func(p *Properties, value string) error { return setDelay(&p.PreemptionDelay, value) },
	quotaDelayKey: func(p *Properties, value string) error {
		if delay, err := time.ParseDuration(value); err == nil && delay == 0 {
			return nil // Off, which is the default.
		}
		return setDelay(&p.QuotaPreemptionDelay, value)
	},
	// Blocked work costs nothing while it waits, so there is nothing to back off from.
	backoffKey:            func(*Properties, string) error { return nil },
	backoffKey + ".delay": func(*Properties, string) error { return nil },
}

func oneOf(value string, choices ...string) error {
	if slices.Contains(choices, strings.ToLower(value)) {
		return nil
	}
	return errors.New("is unknown" + suggest(value, choices))
}

func setDelay(out *time.Duration, value string) error {
	delay, err := time.ParseDuration(value)
	if err != nil || delay <= 0 {
		return errors.New("is not a positive duration such as 30s or 5m")
	}
	*out = delay
	return nil
}

// DefaultProperties returns the properties in force where none is set.
func DefaultProperties() Properties {
	return Properties{ApplicationSort: "fifo", PriorityFirst: true, PreemptionDelay: 30 * time.Second}
}

// Child returns the properties in force on a child, configured or dynamic, that sets own.
// Fences and the priority offset act where they are set; all else is inherited.
func (p Properties) Child(own map[string]string) Properties {
	if len(own) == 0 && p.passesOnUnchanged() {
		return p
	}
	child := DefaultProperties()
	child.Shown = make(map[string]string, len(p.Shown)+len(own))
	for key, value := range p.Shown {
		child.Shown[key] = inherited(key, value)
	}
	maps.Copy(child.Shown, own)
	for key, value := range child.Shown {
		if set, known := properties[key]; known {
			_ = set(&child, value) // The validator has warned of a bad value.
		}
	}
	return child
}

func (p Properties) passesOnUnchanged() bool {
	for _, key := range [...]string{priorityOffsetKey, priorityPolicyKey, preemptionPolicyKey} {
		if value, set := p.Shown[key]; set && inherited(key, value) != value {
			return false
		}
	}
	return true
}

// inherited returns what a child shows for a property of its parent.
func inherited(key, value string) string {
	switch {
	case key == priorityOffsetKey:
		return "0"
	case key == priorityPolicyKey, key == preemptionPolicyKey && !strings.EqualFold(value, "disabled"):
		return "default"
	}
	return value
}

// properties returns the properties that have a value, and warns of those that will not act.
func (b *builder) properties(s scope, written *map[string]string) map[string]string {
	var kept map[string]string
	for key, value := range *written {
		s := s.at(mapKey{written, key})
		set, known := properties[key]
		switch {
		case !known:
			s.warnf("the property %.80q is unknown and has no effect%s", key,
				later(func() string { return suggest(key, slices.Sorted(maps.Keys(properties))) }))
		case value != "":
			if err := set(&Properties{}, value); err != nil {
				s.warnf("%s takes its default, because %.80q %v", key, value, err)
			} else {
				b.noteProperty(s, key, value)
			}
		}
		if value != "" {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

func (b *builder) noteProperty(s scope, key, value string) {
	switch {
	case key == quotaDelayKey && !b.partition.QuotaPreemption:
		s.warnf("%s has no effect unless the partition sets preemption.quotapreemptionenabled", key)
	case strings.HasPrefix(key, backoffKey):
		s.differf("%s has no effect: a blocked ask is tried again as soon as a change could help it", key)
	case key == sortPolicyKey && value == "fair":
		s.differf("fair orders applications by dominant share; YuniKorn compares raw quantities where the queue has no guarantee")
	}
}
