package present

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/allot-scheduler/allot/api/allotv1"
)

func TestPlainEscapesWhatIsNotText(t *testing.T) {
	for text, want := range map[string]string{
		"ordinary name": "ordinary name", "日本語 é 🙂": "日本語 é 🙂",
		"\x1b[2J": `\x1b[2J`, "a\r\n\tb": `a\r\n\tb`, "\u009b\x7f": `\u009b\x7f`, "\u202egpj.exe": `\u202egpj.exe`, "\x9b": `\ufffd`,
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDurationHasAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59900 * time.Millisecond: "59s", time.Minute: "1m", 200 * time.Second: "3m20s",
		5*time.Hour + time.Second: "5h", 51 * time.Hour: "2d3h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestGaugeIsFullOnlyAtItsLimit(t *testing.T) {
	type reading struct {
		Percent, Mark int
		Full, Over    bool
	}
	for _, c := range []struct {
		used, limit int64
		want        reading
	}{
		{0, 100, reading{}}, {1, 1000, reading{Mark: 1}}, {29, 100, reading{Percent: 29, Mark: 3}}, {999, 1000, reading{Percent: 99, Mark: 9}},
		{100, 100, reading{100, 10, true, false}}, {150, 100, reading{150, 10, true, true}}, {0, 0, reading{}}, {5, 0, reading{100, 10, true, true}},
	} {
		g := Gauge{Used: c.used, Scale: c.limit, Limited: true}
		if got := (reading{g.Percent(), g.Marks(10).Used, g.Full(), g.Over()}); got != c.want {
			t.Errorf("%d of %d reads %+v, want %+v", c.used, c.limit, got, c.want)
		}
	}
}

func TestMarksStayInOrderAndOnTheBar(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := rapid.Int64Range(0, math.MaxInt64)
		g := Gauge{
			Used: amount.Draw(t, "used"), Foreign: amount.Draw(t, "foreign"), Held: amount.Draw(t, "held"),
			Guaranteed: amount.Draw(t, "guaranteed"), Scale: amount.Draw(t, "scale"),
		}
		if m := g.Marks(20); m.Used < 0 || m.Used > m.Foreign || m.Foreign > m.Held || m.Held > 20 || m.Guaranteed < 0 || m.Guaranteed > 20 {
			t.Fatalf("%+v", m)
		}
	})
}

func TestAQueueWithAMaxOfZeroIsNotOneWithout(t *testing.T) {
	q, capacity := &allotv1.QueueInfo{MaxResource: map[string]int64{"gpu": 0}}, map[string]int64{"gpu": 8, "vcore": 4000}
	if g := QueueGauge(q, capacity, "gpu"); !g.Limited || g.Scale != 0 || g.Absent() {
		t.Errorf("gpu: %+v", g)
	}
	if g := QueueGauge(q, capacity, "vcore"); g.Limited || g.Scale != 4000 || !g.Absent() {
		t.Errorf("vcore: %+v", g)
	}
}

func TestColumnsPreferDevicesToWhatEveryNodeHas(t *testing.T) {
	for want, capacity := range map[string]map[string]int64{
		"vcore memory nvidia.com/gpu": {"pods": 110, "ephemeral-storage": 9, "hugepages-2Mi": 0, "memory": 1, "nvidia.com/gpu": 1, "vcore": 1},
		"vcore memory":                {"pods": 110, "ephemeral-storage": 9, "memory": 1, "vcore": 1},
		"pods":                        {"pods": 110},
	} {
		if diff := cmp.Diff(strings.Fields(want), Columns(capacity)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestEveryReasonHasAName(t *testing.T) {
	for number, name := range allotv1.WaitReason_name {
		if (Reason(allotv1.WaitReason(number)) == "") != (number == 0) {
			t.Errorf("%s is called %q", name, Reason(allotv1.WaitReason(number)))
		}
	}
}

func TestPlaceInLine(t *testing.T) {
	for want, line := range map[string]*allotv1.PlaceInLine{
		"":                    nil,
		"First in its queue.": {},
		"Behind 1 waiting pod of its own application.":                         {PodsAhead: 1},
		"Behind 2 applications of its queue; 1,200 waiting pods ahead in all.": {ApplicationsAhead: 2, PodsAhead: 1200},
	} {
		if got := PlaceInLine(line); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
