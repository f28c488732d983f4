package quantity

import (
	"math"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       int64
	}{
		{"vcore", "3", 3000}, {"vcore", "250m", 250}, {"vcore", "2k", 2_000_000}, {"cpu", "0.5", 500},
		{"vcore", ".0001", 1}, {"vcore", "010", 10_000}, {"memory", " 1.5 Gi ", 3 << 29}, {"memory", "1G", 1e9},
		{"memory", "1.1Gi", 1181116007}, {"memory", "1E", 1e18}, {"memory", "1e3", 1000}, {"pods", "0", 0},
		{"pods", "2.0", 2}, {"pods", "9223372036854775807", math.MaxInt64},
	} {
		if got, err := Parse(c.name, c.text); err != nil || got != c.want {
			t.Errorf("Parse(%q, %q) = %d, %v; want %d", c.name, c.text, got, err, c.want)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"memory", "", "not a quantity"}, {"memory", "-1", "negative"}, {"memory", "500m", "M or Mi"},
		{"memory", "1GB", "unknown suffix"}, {"memory", "1K", "unknown suffix"}, {"memory", "8Ei", "too large"},
		{"vcore", "10P", "too large"}, {"nvidia.com/gpu", "0.5", "whole number"}, {"pods", "1e999", "not a quantity"},
		{"pods", strings.Repeat("1", 65), "at most 64"},
	} {
		if _, err := Parse(c.name, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Parse(%q, %q): %v; want %q", c.name, c.text, err, c.want)
		}
	}
}

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		name   string
		amount int64
		want   string
	}{
		{"vcore", 0, "0"}, {"vcore", 250, "250m"}, {"vcore", 2500, "2.5"}, {"cpu", 100_000, "100"}, {"vcore", -1500, "-1.5"},
		{"memory", 0, "0"}, {"memory", 3 << 29, "1.5Gi"}, {"memory", 5e9, "5G"}, {"memory", 1234567890, "1.15Gi"},
		{"ephemeral-storage", 100 << 20, "100Mi"}, {"memory", -1 << 30, "-1Gi"}, {"pods", 2048, "2048"},
	} {
		if got := Format(c.name, c.amount); got != c.want {
			t.Errorf("Format(%q, %d) = %q, want %q", c.name, c.amount, got, c.want)
		}
	}
	if got := FormatAll(map[string]int64{"vcore": 2000, "memory": 1 << 30}); got != "memory=1Gi vcore=2" {
		t.Errorf("FormatAll = %q", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1", "250m", "1.5Gi", "1e3", "9E", ".5", "5."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := Parse(VCore, text)
		if err != nil {
			return
		}
		if again, err := Parse(VCore, Format(VCore, amount)); amount < 0 || err != nil || again != amount {
			t.Errorf("%q is %d, which reads back as %d, %v", text, amount, again, err)
		}
	})
}
