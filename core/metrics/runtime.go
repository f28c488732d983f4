package metrics

import (
	"reflect"
	"runtime"
	"runtime/metrics"
	"strconv"
)

// addRuntime adds the Go runtime's figures as YuniKorn names them. The go_ families have them too.
func (s *scrape) addRuntime() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	for field, value := range reflect.ValueOf(&stats).Elem().Fields() {
		if value.CanUint() {
			s.add(memStats, float64(value.Uint()), field.Name)
		} else if value.CanFloat() {
			s.add(memStats, value.Float(), field.Name)
		}
	}
	for i := range min(int(stats.NumGC), len(stats.PauseNs)) {
		s.add(pauseTimes, float64(stats.PauseNs[i]), strconv.Itoa(i))
		s.add(pauseEnds, float64(stats.PauseEnd[i]), strconv.Itoa(i))
	}

	var samples []metrics.Sample
	for _, description := range metrics.All() {
		samples = append(samples, metrics.Sample{Name: description.Name})
	}
	metrics.Read(samples)
	for _, sample := range samples {
		if kind := sample.Value.Kind(); kind == metrics.KindUint64 {
			s.add(runtimeFigures, float64(sample.Value.Uint64()), namePart(sample.Name))
		} else if kind == metrics.KindFloat64 {
			s.add(runtimeFigures, sample.Value.Float64(), namePart(sample.Name))
		}
	}
}
