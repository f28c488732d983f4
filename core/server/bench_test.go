package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/server"
)

// BenchmarkBurst times the core over TCP with a shim that costs little, because its batches are encoded beforehand.
func BenchmarkBurst(b *testing.B) {
	const nodes, count = 4000, 50_000
	for _, jobs := range []int{10, 5000, count} {
		b.Run(fmt.Sprint(jobs, "-jobs"), func(b *testing.B) {
			var cluster, work []protoreflect.ProtoMessage
			for i := range nodes {
				cluster = append(cluster, node(fmt.Sprintf("node-%05d", i), 32))
			}
			for i := range count {
				id := fmt.Sprint("job-", i/(count/jobs))
				if i%(count/jobs) == 0 {
					work = append(work, app(id))
				}
				p := pod(fmt.Sprintf("%08x-1111-2222-3333-444444444444", i), id)
				p.Name, p.Labels = fmt.Sprint(id, "-", i), []string{"applicationId=" + id, "queue=root.a", "role=worker"}
				work = append(work, p)
			}
			var batches [][]byte
			for some := range slices.Chunk(work, 500) {
				data, err := proto.Marshal(request(some...))
				check(b, err)
				batches = append(batches, data)
			}
			core := start(b, server.Options{})
			for b.Loop() {
				b.StopTimer()
				s := ready(b, core.Addr, &pb.Hello{}, cluster...)
				b.StartTimer()
				go func() {
					for _, data := range batches {
						_ = s.stream.Send(verbatim(&pb.SessionRequest{}, data))
					}
				}()
				for placed := 0; placed < count; s.unread = nil {
					check(b, s.receive())
					placed += len(all(s, (*pb.Decision).GetPlacement))
				}
			}
			b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "placements/s")
		})
	}
}

// BenchmarkReload reports the longest wait of a pod while 5,000 queues with 100,000 running pods are reloaded.
func BenchmarkReload(b *testing.B) {
	const leaves, running = 5000, 100_000
	tree := func(limit int) string {
		var text strings.Builder
		text.WriteString("partitions:\n- name: default\n  queues:\n  - name: root\n    submitacl: '*'\n    queues:\n")
		for i := range leaves {
			fmt.Fprintf(&text, "    - {name: q%d, resources: {max: {vcore: %d}}}\n", i, limit)
		}
		return text.String()
	}
	for _, source := range []string{"file", "shim"} {
		b.Run(source, func(b *testing.B) {
			var options server.Options
			if source == "file" {
				options.ConfigFile = newFile(b, tree(100))
			}
			core := start(b, options)
			s := ready(b, core.Addr, configured(tree(100)))
			for i := range leaves {
				job := app(fmt.Sprint("q", i))
				job.Queue = "root." + job.Id
				s.send(append([]protoreflect.ProtoMessage{node(job.Id, 32), job}, pods(job.Id, 0, running/leaves)...)...)
			}
			for placed := 0; placed < running; s.unread = nil {
				check(b, s.receive())
				placed += len(all(s, (*pb.Decision).GetPlacement))
			}
			var longest time.Duration
			p, probes := partition(b, core, "default"), 0
			for b.Loop() {
				reloads := p.Status().Counters.Reloads
				if text := tree(100 + int(reloads)); source == "file" {
					rewrite(b, options.ConfigFile, text)
				} else {
					s.send(&pb.Configuration{QueuesYaml: text})
				}
				for done := false; !done; probes++ {
					done = p.Status().Counters.Reloads > reloads
					began := time.Now()
					s.send(&pb.RemovePod{Key: fmt.Sprint(probes - 1)}, pod(fmt.Sprint(probes), "q0"))
					next(s, (*pb.Decision).GetPlacement)
					longest = max(longest, time.Since(began))
				}
			}
			b.ReportMetric(longest.Seconds()*1000, "longest-wait-ms")
		})
	}
}
