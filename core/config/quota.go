package config

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/api/quantity"
	"github.com/allot-scheduler/allot/core/resource"
)

const (
	cpuAlias              = "cpu"
	maxResourceNameLength = 317 // A DNS name, a slash and a name, as in Kubernetes.
	// leastLikelyMemory is below any quota that was meant as bytes.
	leastLikelyMemory = 1 << 20
)

var (
	percentage = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*%\s*$`)
	// commonResources are the names that a slip of the pen is measured against.
	commonResources = []string{resource.VCore, cpuAlias, resource.Memory, resource.Pods, "ephemeral-storage"}
)

// Of returns the quota's amount, given that of the parent.
func (q Quota) Of(parent int64) int64 {
	if !q.Relative {
		return q.Value
	}
	high, low := bits.Mul64(uint64(max(parent, 0)), uint64(q.Value))
	share, _ := bits.Div64(high, low, Whole)
	return int64(share)
}

func formatShare(millionths int64) string {
	return strconv.FormatFloat(float64(millionths)/(Whole/100), 'f', -1, 64) + "%"
}

func parseQuota(name, text string) (Quota, error) {
	if !strings.Contains(text, "%") {
		value, err := quantity.Parse(name, text)
		return Quota{Value: value}, err
	}
	if parts := percentage.FindStringSubmatch(text); parts != nil {
		if percent, err := strconv.ParseFloat(parts[1], 64); err == nil && percent <= 100 {
			return Quota{Value: int64(math.Round(percent * (Whole / 100))), Relative: true}, nil
		}
	}
	return Quota{}, fmt.Errorf("%.80q is not a percentage from 0%% to 100%%", text)
}

// canonical gives resources their own names. Where both cpu and vcore are written, vcore wins.
func canonical[M ~map[string]V, V any](written M) M {
	if _, aliased := written[cpuAlias]; !aliased {
		return written
	}
	renamed := M{resource.VCore: written[cpuAlias]}
	for name, value := range written {
		if name != cpuAlias {
			renamed[name] = value
		}
	}
	return renamed
}

func (b *builder) resources(s scope, entry *ResourcesEntry) (guaranteed, maximum Quotas) {
	guaranteed, maximum = b.quotas(s, &entry.Guaranteed), b.quotas(s, &entry.Max)
	if len(maximum) > 0 && maximum.allZero() {
		s.at(&entry.Max).differf("a max of 0 forbids the resource; YuniKorn ignores a max in which every value is 0")
	}
	return guaranteed, maximum
}

func (qs Quotas) allZero() bool {
	for _, quota := range qs {
		if quota.Value > 0 {
			return false
		}
	}
	return true
}

// quotas returns the values that parse, under their names as written.
func (b *builder) quotas(s scope, written *map[string]string) Quotas {
	if len(*written) == 0 {
		return nil
	}
	quotas := make(Quotas, len(*written))
	_, hasVCore := (*written)[resource.VCore]
	for name, text := range *written {
		s := s.at(mapKey{written, name})
		b.resourceName(s, name, hasVCore)
		quota, err := parseQuota(name, text)
		if err != nil {
			s.errorf("%s: %v", clip(name, 80), clip(err.Error(), 200))
			continue
		}
		if name == resource.Memory && !quota.Relative && 0 < quota.Value && quota.Value < leastLikelyMemory {
			s.warnf("memory is in bytes, so this is only %d bytes; did you leave out Mi or Gi?", quota.Value)
		}
		s.noteQuantity(name, text, quota)
		quotas[name] = quota
		b.differsInEffect = b.differsInEffect || quota.Relative || name == cpuAlias
	}
	return quotas
}

// amounts is quotas for where a percentage has no meaning.
func (b *builder) amounts(s scope, written *map[string]string) resource.Named {
	quotas := b.quotas(s, written)
	for name, quota := range quotas {
		if quota.Relative {
			s.at(mapKey{written, name}).errorf("%s: only a queue's or a template's guaranteed and max can be percentages", clip(name, 80))
		}
	}
	return quotas.absolute()
}

// absolute leaves out the percentages.
func (qs Quotas) absolute() resource.Named { return qs.resolve(nil) }

// resolve leaves out the percentages of what base does not know.
func (qs Quotas) resolve(base resource.Named) resource.Named {
	if len(qs) == 0 {
		return nil
	}
	amounts := make(resource.Named, len(qs))
	for name, quota := range qs {
		if whole, known := base[name]; known || !quota.Relative {
			amounts[name] = quota.Of(whole)
		}
	}
	return amounts
}

func (b *builder) resourceName(s scope, name string, besideVCore bool) {
	switch {
	case name == "" || len(name) > maxResourceNameLength:
		s.errorf("a resource's name has 1 to %d characters", maxResourceNameLength)
	case name == cpuAlias && besideVCore:
		s.warnf("cpu is another name for vcore, which is also set here and wins")
	case name == cpuAlias:
		s.differf("cpu means vcore; YuniKorn takes it for a resource that no pod asks for")
	case name == "gpu":
		s.warnf(`pods on Kubernetes never ask for "gpu"; did you mean a vendor's name, such as "nvidia.com/gpu"?`)
	case !strings.Contains(name, "/") && !slices.Contains(commonResources, name):
		if meant, slip := closest(name, commonResources); slip {
			s.warnf("this applies only to pods that ask for a resource named %.80q; did you mean %q?", name, meant)
		}
	}
	if name = quantity.CanonicalName(name); !b.resourceNames[name] {
		if b.resourceNames[name] = true; len(b.resourceNames) == MaxResourceNames+1 {
			s.errorf("the partition names more than the limit of %d resources", MaxResourceNames)
		}
	}
}
