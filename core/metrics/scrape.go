package metrics

import (
	"maps"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
)

// scrape collects series. Unlike a Prometheus registry, it adds up those with the same
// name and labels, as two partitions or two queues with alike names may give.
type scrape struct {
	byName map[string]*dto.MetricFamily
	values map[seriesKey]*float64
	pairs  map[[2]string]*dto.LabelPair
}

type seriesKey struct {
	name   string
	labels [3]string
}

func newScrape() *scrape {
	return &scrape{map[string]*dto.MetricFamily{}, map[seriesKey]*float64{}, map[[2]string]*dto.LabelPair{}}
}

// add adds to the gauge or counter with some values of the family's labels.
func (s *scrape) add(f *family, value float64, labels ...string) {
	key := seriesKey{name: f.name}
	copy(key.labels[:], labels)
	if sum := s.values[key]; sum != nil {
		*sum += value
		return
	}
	sum := new(value)
	s.values[key] = sum
	if series := s.series(f, labels); f.kind == dto.MetricType_COUNTER {
		series.Counter = &dto.Counter{Value: sum}
	} else {
		series.Gauge = &dto.Gauge{Value: sum}
	}
}

// addHistogram takes a count for each bound, and one more for what is above them all.
func (s *scrape) addHistogram(f *family, bounds []time.Duration, counts []uint64, seconds float64, labels ...string) {
	h, total := &dto.Histogram{SampleSum: &seconds}, uint64(0)
	for i, bound := range bounds {
		total += counts[i]
		h.Bucket = append(h.Bucket, &dto.Bucket{UpperBound: new(bound.Seconds()), CumulativeCount: new(total)})
	}
	h.SampleCount = new(total + counts[len(bounds)])
	s.series(f, labels).Histogram = h
}

func (s *scrape) series(f *family, values []string) *dto.Metric {
	series := &dto.Metric{Label: make([]*dto.LabelPair, len(values))}
	for i, value := range values {
		pair := [2]string{f.labels[i], value}
		if s.pairs[pair] == nil {
			s.pairs[pair] = &dto.LabelPair{Name: &f.labels[i], Value: new(value)}
		}
		series.Label[i] = s.pairs[pair]
	}
	if s.byName[f.name] == nil {
		s.byName[f.name] = &dto.MetricFamily{Name: &f.name, Help: &f.help, Type: &f.kind}
	}
	s.byName[f.name].Metric = append(s.byName[f.name].Metric, series)
	return series
}

func (s *scrape) families() (families []*dto.MetricFamily) {
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		families = append(families, s.byName[name])
	}
	return families
}
