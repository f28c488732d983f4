// Package quantity converts between the amounts that people write, such as "1.5Gi" or "250m",
// and the integers that the scheduler counts in: thousandths of a core for vcore, bytes for
// memory, and plain units for every other resource.
package quantity

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The resources whose units are not plain counts.
const (
	VCore  = "vcore"
	Memory = "memory"
)

const (
	milliPerCore = 1000
	maxLength    = 64
)

var (
	syntax = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([a-zA-Z]*)$`)

	multipliers = map[string]int64{
		"":  1,
		"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
	}
	binarySuffixes  = []string{"Ei", "Pi", "Ti", "Gi", "Mi", "Ki"}
	decimalSuffixes = []string{"E", "P", "T", "G", "M", "k"}
)

// CanonicalName returns the scheduler's name for a resource: "cpu" is "vcore".
func CanonicalName(name string) string {
	if name == "cpu" {
		return VCore
	}
	return name
}

// Parse reads an amount of the named resource. A fraction of the smallest unit, as in "1.1Gi",
// rounds up, as it does in Kubernetes. Unlike Kubernetes, Parse refuses "500m" of memory and
// "0.5" of a device, which are slips and not amounts.
func Parse(resourceName, text string) (int64, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxLength {
		return 0, fmt.Errorf("a quantity has at most %d characters, not %d", maxLength, len(text))
	}
	if amount, ok := parseWhole(CanonicalName(resourceName) == VCore, text); ok {
		return amount, nil
	}
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		if strings.HasPrefix(text, "-") {
			return 0, fmt.Errorf("%q is negative", text)
		}
		return 0, fmt.Errorf("%q is not a quantity such as 4, 250m or 1.5Gi", text)
	}
	value, _ := new(big.Rat).SetString(parts[1]) // The pattern admits only numbers.
	suffix, cores := parts[2], CanonicalName(resourceName) == VCore
	multiplier, known := multipliers[suffix]
	switch {
	case suffix == "m" && !cores:
		return 0, fmt.Errorf("%q: the suffix m means thousandths, and is for vcore only; did you mean M or Mi?", text)
	case suffix == "m":
	case !known:
		return 0, fmt.Errorf("%q has the unknown suffix %q; use k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi or Ei", text, suffix)
	case cores:
		value.Mul(value, big.NewRat(multiplier, 1)).Mul(value, big.NewRat(milliPerCore, 1))
	case suffix == "" && !value.IsInt():
		return 0, fmt.Errorf("%q is not a whole number, as an amount of %s must be", text, resourceName)
	default:
		value.Mul(value, big.NewRat(multiplier, 1))
	}
	amount := new(big.Int).Quo(value.Num(), value.Denom())
	if !value.IsInt() {
		amount.Add(amount, big.NewInt(1))
	}
	if !amount.IsInt64() {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return amount.Int64(), nil
}

// parseWhole is a short cut for the usual case: a whole number with a multiplier or none, far from overflow.
func parseWhole(cores bool, text string) (int64, bool) {
	suffix := strings.TrimLeft(text, "0123456789")
	count, err := strconv.ParseInt(text[:len(text)-len(suffix)], 10, 64)
	multiplier, known := multipliers[suffix]
	if err != nil || !known || count > math.MaxInt64/milliPerCore/multiplier {
		return 0, false
	}
	if cores {
		multiplier *= milliPerCore
	}
	return count * multiplier, true
}

// Format writes an amount of the named resource for people: "2.5" or "250m" cores, "1.5Gi" of
// memory, "8" of anything else. Bytes that no unit holds exactly are rounded to two decimals.
func Format(resourceName string, amount int64) string {
	switch name := CanonicalName(resourceName); {
	case name == VCore:
		return formatCores(amount)
	case name == Memory, strings.HasSuffix(name, "storage"), strings.HasPrefix(name, "hugepages-"):
		return formatBytes(amount)
	default:
		return strconv.FormatInt(amount, 10)
	}
}

// FormatAll writes amounts in the order of their names, as in "memory=1Gi vcore=2".
// No amounts give "none".
func FormatAll(amounts map[string]int64) string {
	if len(amounts) == 0 {
		return "none"
	}
	parts := make([]string, 0, len(amounts))
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		parts = append(parts, name+"="+Format(name, amounts[name]))
	}
	return strings.Join(parts, " ")
}

func formatCores(milli int64) string {
	if milli != 0 && -milliPerCore < milli && milli < milliPerCore {
		return strconv.FormatInt(milli, 10) + "m"
	}
	if milli%milliPerCore == 0 {
		return strconv.FormatInt(milli/milliPerCore, 10)
	}
	return decimal(big.NewRat(milli, milliPerCore), 3)
}

// formatBytes prefers an exact binary unit, then an exact decimal one, so that an amount usually
// reads as it was written.
func formatBytes(bytes int64) string {
	binary, exact := inLargestUnit(bytes, binarySuffixes)
	if exact {
		return binary
	}
	if text, exact := inLargestUnit(bytes, decimalSuffixes); exact {
		return text
	}
	return binary
}

func inLargestUnit(bytes int64, suffixes []string) (text string, exact bool) {
	for _, suffix := range suffixes {
		if unit := multipliers[suffix]; bytes/unit != 0 {
			if bytes%unit == 0 {
				return strconv.FormatInt(bytes/unit, 10) + suffix, true
			}
			value := big.NewRat(bytes, unit)
			digits, finite := value.FloatPrec()
			return decimal(value, 2) + suffix, finite && digits <= 2
		}
	}
	return strconv.FormatInt(bytes, 10), true
}

func decimal(value *big.Rat, digits int) string {
	return strings.TrimSuffix(strings.TrimRight(value.FloatString(digits), "0"), ".")
}
