// Package merge joins the query service's answers about several partitions into one.
//
// A core uses it over its partitions, and the gateway over its cores.
package merge

import (
	"cmp"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// Into adds the answer part to the answer whole, which starts empty. Lists are appended.
func Into(whole, part proto.Message) {
	switch w := whole.(type) {
	case *allotv1.GetHealthResponse:
		health(w, part.(*allotv1.GetHealthResponse))
	case *allotv1.GetConfigResponse:
		w.Config = config(w.GetConfig(), part.(*allotv1.GetConfigResponse).GetConfig())
	case *allotv1.GetApplicationHistoryResponse:
		w.Samples = applications(w.GetSamples(), part.(*allotv1.GetApplicationHistoryResponse).GetSamples())
	case *allotv1.GetContainerHistoryResponse:
		w.Samples = containers(w.GetSamples(), part.(*allotv1.GetContainerHistoryResponse).GetSamples())
	case *allotv1.StateDump:
		p := part.(*allotv1.StateDump)
		merged := config(proto.CloneOf(w.GetConfig()), p.GetConfig())
		proto.Merge(w, p)
		w.Config, w.AppHistory, w.ContainerHistory = merged, applications(w.GetAppHistory(), nil), containers(w.GetContainerHistory(), nil)
	default:
		proto.Merge(whole, part)
	}
}

// health keeps one of each check, which fails if it fails anywhere.
func health(whole, part *allotv1.GetHealthResponse) {
	for _, check := range part.GetChecks() {
		i := slices.IndexFunc(whole.GetChecks(), func(c *allotv1.HealthCheck) bool {
			return c.GetName() == check.GetName() && c.GetDescription() == check.GetDescription()
		})
		switch {
		case i < 0:
			whole.Checks = append(whole.Checks, proto.CloneOf(check))
		case check.GetSucceeded():
		case whole.Checks[i].GetSucceeded():
			whole.Checks[i] = proto.CloneOf(check)
		default:
			whole.Checks[i].Diagnosis += "; " + check.GetDiagnosis()
		}
	}
	whole.Healthy = !slices.ContainsFunc(whole.GetChecks(), func(c *allotv1.HealthCheck) bool { return !c.GetSucceeded() })
}

// config keeps the first configuration, and adds the partitions that it lacks.
func config(whole, part *allotv1.ConfigInfo) *allotv1.ConfigInfo {
	if whole == nil {
		return proto.CloneOf(part)
	}
	for _, partition := range part.GetPartitions() {
		if !slices.ContainsFunc(whole.GetPartitions(), func(p *allotv1.PartitionConfig) bool { return p.GetName() == partition.GetName() }) {
			whole.Partitions = append(whole.Partitions, partition)
		}
	}
	whole.Refusal = cmp.Or(whole.GetRefusal(), part.GetRefusal())
	return whole
}

// SampleInterval is the time between two samples of a history. Samples are taken at
// its multiples, so that those of different cores line up.
const SampleInterval = time.Minute

func applications(a, b []*allotv1.ApplicationSample) []*allotv1.ApplicationSample {
	return sum(slices.Concat(a, b), func(x, y *allotv1.ApplicationSample) *allotv1.ApplicationSample {
		return &allotv1.ApplicationSample{Time: x.GetTime(), Applications: x.GetApplications() + y.GetApplications()}
	})
}

func containers(a, b []*allotv1.ContainerSample) []*allotv1.ContainerSample {
	return sum(slices.Concat(a, b), func(x, y *allotv1.ContainerSample) *allotv1.ContainerSample {
		return &allotv1.ContainerSample{
			Time: x.GetTime(), Containers: x.GetContainers() + y.GetContainers(),
			WaitingPods: x.GetWaitingPods() + y.GetWaitingPods(), Applications: x.GetApplications() + y.GetApplications(),
		}
	})
}

// sum adds up the samples of each time, and returns the oldest first.
func sum[S interface{ GetTime() int64 }](samples []S, add func(S, S) S) (sums []S) {
	slices.SortFunc(samples, func(a, b S) int { return cmp.Compare(a.GetTime(), b.GetTime()) })
	for _, sample := range samples {
		if last := len(sums) - 1; last >= 0 && sums[last].GetTime() == sample.GetTime() {
			sums[last] = add(sums[last], sample)
		} else {
			sums = append(sums, sample)
		}
	}
	return sums
}

// Families decodes metrics, and joins the families that share a name.
func Families(metrics *allotv1.GetMetricsResponse) ([]*dto.MetricFamily, error) {
	var families []*dto.MetricFamily
	byName := map[string]*dto.MetricFamily{}
	for _, encoded := range metrics.GetFamilies() {
		family := &dto.MetricFamily{}
		if err := proto.Unmarshal(encoded, family); err != nil {
			return nil, err
		}
		if first := byName[family.GetName()]; first != nil {
			first.Metric = append(first.Metric, family.GetMetric()...)
			continue
		}
		byName[family.GetName()] = family
		families = append(families, family)
	}
	return families, nil
}

// Metrics encodes metric families.
func Metrics(families []*dto.MetricFamily) (*allotv1.GetMetricsResponse, error) {
	metrics := &allotv1.GetMetricsResponse{}
	for _, family := range families {
		encoded, err := proto.Marshal(family)
		if err != nil {
			return nil, err
		}
		metrics.Families = append(metrics.Families, encoded)
	}
	return metrics, nil
}
