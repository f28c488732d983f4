package session

import (
	"fmt"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
)

// BenchmarkPod is all that the client does for a pod, short of the socket: it encodes
// and batches the ask, and decodes, records and begins the placement.
func BenchmarkPod(b *testing.B) {
	const pods, perResponse = 50_000, 500
	keys, responses := make([]string, pods), make([][]byte, pods/perResponse)
	for r := range responses {
		response := &allotv1.SessionResponse{}
		for i := r * perResponse; i < (r+1)*perResponse; i++ {
			keys[i] = fmt.Sprintf("6f1c2a9e-58d4-4b7a-9c33-%012x", i)
			placement := &allotv1.Placement{Id: uint64(i + 1), PodKey: keys[i], Node: "node-00042"}
			response.Decisions = append(response.Decisions, &allotv1.Decision{Kind: &allotv1.Decision_Placement{Placement: placement}})
		}
		var err error
		responses[r], err = proto.Marshal(response)
		check(b, err)
	}
	description := &allotv1.Pod{
		Name: "job-1234-worker-7", Namespace: "tenant-4", CreateTime: 1,
		Labels: []string{"applicationId=job-1234", "batch.kubernetes.io/job-name=job-1234", "queue=root.p4.l3", "task=worker"},
	}
	shape := cores(b, 1)
	for b.Loop() {
		var c *Client
		c = New(Options{}, Handler{Place: func(p Placement) { c.Begin(p) }})
		c.link = &link{limit: math.MaxInt}
		app, err := c.SetApplication(&allotv1.Application{Id: "job-1234"})
		check(b, err)
		for r, encoded := range responses {
			for _, description.Key = range keys[r*perResponse:][:perResponse] {
				if err := c.SetPod(description, app, shape); err != nil {
					b.Fatal(err)
				}
			}
			for batch, _ := c.nextBatch(c.link, false); batch != nil; batch, _ = c.nextBatch(c.link, false) {
				batch.Free()
			}
			check(b, c.handleAll(encoded))
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pods), "ns/pod")
}
