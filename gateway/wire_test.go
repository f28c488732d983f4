package gateway_test

import (
	"bufio"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/api/allotv1"
	qt "github.com/allot-scheduler/allot/core/query/querytest"
	"github.com/allot-scheduler/allot/gateway"
)

// Each of these is a point in which stock grpc-gateway and protojson would break YuniKorn's clients.
func TestWhereStockGRPCGatewayDiffers(t *testing.T) {
	s := newBusySite(t)
	node, app := s.get(partition+"/node/a"), s.get(partition+"/application/app")
	events := s.get("/ws/v1/events/batch")

	t.Run("64-bit integers are bare", func(t *testing.T) {
		node.expect(t, 200, `"capacity":{"memory":17179869184,"pods":110,"vcore":8000}`)
	})
	t.Run("only marked fields are written when empty", func(t *testing.T) {
		s.get(partition+"/queue/root.dyn").expect(t, 200, `"partition":""`, `"isLeaf":false`).lacks(t, "maxRunningApps", "null", "children")
		app.expect(t, 200, `"resourceHistory":{}`, `"priority":"0"`).lacks(t, "finishedTime", "waitMessage")
	})
	t.Run("lists are bare arrays", func(t *testing.T) {
		s.get(partition+"/queue/root/applications").is(t, "[]\n")
		s.get("/ws/v1/partitions").expect(t, 200, `[{"clusterId"`)
	})
	t.Run("keys keep their spelling", func(t *testing.T) {
		node.expect(t, 200, `"nodeID"`, `"nodeId"`)
		app.expect(t, 200, `"applicationID"`, `"applicationId"`)
		events.expect(t, 200, `"InstanceUUID"`, `"LowestID":0`, `"objectID"`, `"referenceID"`)
		s.get(partition+"/queues").expect(t, 200, `"queuename"`)
		s.get("/ws/v1/scheduler/healthcheck").expect(t, 200, `"Healthy":true`, `"DiagnosisMessage"`)
	})
	t.Run("events have numbers and states have words", func(t *testing.T) {
		events.expect(t, 200, `"type":2`, `"eventChangeType":2,"eventChangeDetail":203`)
		app.expect(t, 200, `"applicationState":"Running"`)
	})
	t.Run("maps nest", func(t *testing.T) {
		s.get("/ws/v1/clusters").expect(t, 200, `"rmBuildInformation":[{"buildVersion":"1.2.3","rmId":"test-cluster"}]`)
		s.get(partition+"/applications/completed").expect(t, 200, `"resourceUsage":{"UNKNOWN":{"memory":1073741824,"pods":1,"vcore":500}}`)
	})
	t.Run("an event's resource has a shape of its own", func(t *testing.T) {
		events.expect(t, 200, `"vcore":{"value":500}}}`, `"resource":{}`)
	})
	t.Run("events outside the ring are null", func(t *testing.T) {
		s.get("/ws/v1/events/batch?start=999999").expect(t, 200, `"EventRecords":null`)
	})
	t.Run("times are integers and delays are Go's", func(t *testing.T) {
		app.expect(t, 200, `"submissionTime":1800000001000000000`, `"startTime":1800000001000,`)
		s.get(partition+"/queue/root.batch").expect(t, 200, `"preemptionDelay":"2m0s"`, `"quotaPreemptionDelay":"0s"`)
	})
	t.Run("errors have the HTTP status", func(t *testing.T) {
		s.get(partition+"/queue/root.none").expect(t, 404).is(t, `{"status_code":404,"message":"Queue not found","description":"Queue not found"}`+"\n")
	})
	t.Run("routing errors are text or redirects", func(t *testing.T) {
		s.get("/ws/v1/nothing").expect(t, 404).has(t, "Content-Type", "text/plain; charset=utf-8")
		s.do(http.MethodPost, "/ws/v1/partitions", "", "Content-Type", "application/x-www-form-urlencoded").expect(t, 405).has(t, "Allow", "GET, OPTIONS")
		s.do(http.MethodHead, "/ws/v1/partitions", "").expect(t, 405)
		s.get("/ws/v1/validate-conf").expect(t, 405).has(t, "Allow", "OPTIONS, POST")
		s.do(http.MethodOptions, "/ws/v1/partitions", "").expect(t, 200).has(t, "Allow", "GET, OPTIONS")
		s.get("/ws/v1/partitions/?a=b").expect(t, 301).has(t, "Location", "/ws/v1/partitions?a=b")
		s.get(partition+"/queue/root.batch/applications/").expect(t, 301).has(t, "Location", partition+"/queue/root.batch/applications")
		s.get("/WS/v1/Partition/default/NODE/Big").expect(t, 301).has(t, "Location", partition+"/node/Big")
		s.do(http.MethodPost, "/ws/v1/validate-conf/", "").expect(t, 307)
		s.get("/ws/v1/fullstatedump").expect(t, 301).has(t, "Location", "/debug/fullstatedump")
		s.get("/ws/v1/stack").expect(t, 301).has(t, "Location", "/debug/stack")
	})
	t.Run("stream lines are bare", func(t *testing.T) {
		s.get("/ws/v1/events/stream?count=-1").expect(t, 400, `"status_code":400`)
		response := s.open(http.MethodGet, "/ws/v1/events/stream?count=1", "", "Accept-Encoding", "gzip")
		defer response.Body.Close()
		lines := bufio.NewReader(response.Body)
		next := func(prefix string) {
			if line := qt.Must(lines.ReadString('\n'))(t); !strings.HasPrefix(line, prefix) {
				t.Errorf("line %s does not start with %s", line, prefix)
			}
		}
		instance, _, _ := strings.Cut(events.body, ",")
		next(instance + "}")
		next(`{"type":`)
		s.shim.Send(qt.Node("live", 1))
		next(`{"type":3,"objectID":"live"`)
	})
	t.Run("a body is YAML under any content type", func(t *testing.T) {
		for _, contentType := range []string{"application/json", "application/x-www-form-urlencoded", ""} {
			s.do(http.MethodPost, "/ws/v1/validate-conf", qt.OpenQueues("{name: a}")+" # 100%", "Content-Type", contentType).
				expect(t, 200, `{"allowed":true,"checksum":"`, `"checksumMatch":false`)
		}
		s.do(http.MethodPost, "/ws/v1/validate-conf", "partitons: \xff").expect(t, 200, `{"allowed":false,"reason":"`, "partitons")
		s.do(http.MethodPost, "/ws/v1/validate-conf", strings.Repeat("#", 9<<20)).expect(t, 200, "larger than the limit")
	})
	t.Run("not all is JSON", func(t *testing.T) {
		s.get("/ws/v1/config", "Accept", "application/json, */*").expect(t, 200, "submitacl: '*'").has(t, "Content-Type", "application/x-yaml; charset=UTF-8")
		config := s.get("/ws/v1/config", "Accept", "application/json").expect(t, 200, `"Max":{"memory":"10Gi","vcore":"6"}`, `"UserGroupResolver":{}`)
		config.lacks(t, "\n")
		s.get("/ws/v1/metrics").expect(t, 200, "\nyunikorn_scheduler_node{state=\"active\"} ")
		s.get("/debug/pprof/heap?debug=1").expect(t, 200, "heap profile")
	})
	t.Run("presence counts in parameters", func(t *testing.T) {
		for _, query := range []string{"?subtree", "?subtree=false"} {
			s.get(partition+"/queue/root"+query).expect(t, 200, `"children"`)
		}
		s.get(partition+"/queue/root").expect(t, 200, `"childNames"`).lacks(t, `"children"`)
		s.get("/ws/v1/events/batch?count=0").expect(t, 400)
		s.get("/ws/v1/events/batch?count=&start=0&start=x").expect(t, 200, `"objectID":"root"`)
	})
	t.Run("names are decoded as YuniKorn does", func(t *testing.T) {
		s.shim.Apply(
			qt.Job{ID: "a/b:c", Queue: "root.batch", User: "system:serviceaccount:ci:runner", Millicores: 1}.Updates(),
			qt.Job{ID: "50%2F<b>", Queue: "root.batch", User: "corp/a#b@c", Millicores: 1}.Updates())
		s.get(partition+"/usage/user/system:serviceaccount:ci:runner").expect(t, 200)
		s.get(partition+"/usage/user/corp%252Fa%2523b%2540c").expect(t, 200, `"corp/a#b@c"`)
		s.get(partition+"/application/a%2Fb:c").expect(t, 200)
		s.get(partition+"/application/50%252F%3Cb%3E").expect(t, 200, `"50%2F\u003cb\u003e"`)
		s.get(partition+"/usage/user/a%25zz").expect(t, 400, "invalid URL escape")
		s.get(partition+"/node/%ff").expect(t, 400, "UTF-8")
		s.get(partition+"/nodes?search=%ff").expect(t, 400, "UTF-8")
	})
	t.Run("headers are YuniKorn's", func(t *testing.T) {
		node.has(t, "Content-Type", "application/json; charset=UTF-8").has(t, "Grpc-Metadata-Content-Type", "")
		if !strings.HasSuffix(node.body, "}\n") || strings.ContainsAny(node.body[:len(node.body)-1], " \n") {
			t.Errorf("not compact with a final newline: %q", node.body)
		}
		s.get("/ws/v1/partitions", "Grpc-Timeout", "1n").expect(t, 200)
	})
	t.Run("an answer may be larger than 4 MiB", func(t *testing.T) {
		large := qt.Job{ID: "large", Queue: "root.batch", Pods: 2000, Millicores: 1, Node: "a"}.Updates()
		for _, update := range large[2:] {
			update.GetPod().Labels = nil
			for _, key := range "abcdefghijk" {
				update.GetPod().Labels = append(update.GetPod().Labels, string(key)+"="+strings.Repeat("x", 200))
			}
		}
		s.shim.Send(large)
		for _, path := range []string{"/application/large", "/nodes"} {
			if a := s.get(partition+path).expect(t, 200, `"large-2000"`); len(a.body) < 4<<20 {
				t.Errorf("%s has only %d bytes", path, len(a.body))
			}
		}
	})
}

func TestLargeBodiesAreCompressedOnceIfAsked(t *testing.T) {
	s := newBusySite(t)
	for _, path := range []string{partition + "/nodes", partition + "/queues", "/ws/v1/metrics", "/debug/fullstatedump"} {
		a := s.get(path, "Accept-Encoding", "br, GZip").has(t, "Content-Encoding", "gzip").has(t, "Vary", "Accept-Encoding")
		a.body = string(qt.Must(io.ReadAll(qt.Must(gzip.NewReader(strings.NewReader(a.body)))(t)))(t))
		a.expect(t, 200, "vcore")
	}
	for _, accepted := range []string{"gzip;q=0", "*", "zstd", ""} {
		s.get(partition+"/queues", "Accept-Encoding", accepted).has(t, "Content-Encoding", "")
	}
	s.get("/ws/v1/clusters", "Accept-Encoding", "gzip").has(t, "Content-Encoding", "")
}

func TestOnlyListedOriginsMayRead(t *testing.T) {
	const allowOrigin, listed = "Access-Control-Allow-Origin", "https://ops.example.com"
	newSite(t, gateway.Options{}).get("/ws/v1/sessions", "Origin", listed).has(t, allowOrigin, "")
	newSite(t, gateway.Options{Origins: []string{"*"}}).get("/ws/v1/sessions").has(t, allowOrigin, "*")

	s := newSite(t, gateway.Options{Origins: []string{"https://Ops.example.com/"}})
	s.get("/ws/v1/sessions", "Origin", listed+".example.net").has(t, allowOrigin, "")
	s.get(partition+"/nodes", "Origin", listed).expect(t, 503).has(t, allowOrigin, listed)
	s.do(http.MethodOptions, "/ws/v1/validate-conf", "", "Origin", listed).expect(t, 200).
		has(t, allowOrigin, listed).has(t, "Access-Control-Allow-Methods", "OPTIONS, POST")
	s.get("/debug/stack", "Origin", listed).has(t, allowOrigin, "")

	if _, err := gateway.New(gateway.Options{Origins: []string{"ops.example.com"}}); err == nil {
		t.Error("an origin without a scheme was accepted")
	}
}

func TestAPartitionThatHasNotSyncedAnswers503(t *testing.T) {
	s := newSite(t, gateway.Options{})
	unavailable := func() {
		t.Helper()
		for _, path := range []string{
			"/ws/v1/partitions", "/ws/v1/clusters", "/ws/v1/scheduler/node-utilization", "/ws/v1/scheduler/node-utilizations", "/ws/v1/events/batch",
			partition + "/nodes", partition + "/queues", partition + "/applications/active", partition + "/usage/users", partition + "/application/a",
		} {
			s.get(path).expect(t, 503, `"status_code":503`).has(t, "Retry-After", "1")
		}
		for _, path := range []string{"/healthz", "/readyz", "/ws/v1/metrics", "/ws/v1/scheduler/healthcheck", "/debug/fullstatedump"} {
			s.get(path).expect(t, 200)
		}
	}
	unavailable()
	shim := s.Open(t, &allotv1.Hello{})
	shim.Send(qt.Node("a", 1))
	unavailable()
	shim.Send(qt.Synced())
	s.get(partition+"/nodes").expect(t, 200, `"nodeID":"a"`).has(t, "X-Total-Count", "1")
	s.Open(t, &allotv1.Hello{Epoch: 1})
	unavailable()

	s.Stop()
	s.get(partition+"/nodes").expect(t, 503)
	s.get("/readyz").expect(t, 503)
	s.get("/healthz").expect(t, 200)
}

func TestAListThatBreaksOffIsNotTakenForTheWhole(t *testing.T) {
	s := newSite(t, gateway.Options{})
	shim := s.Connect(t, "")
	// More than the buffers between the core and the client hold.
	attributes := map[string]string{}
	for _, key := range "abcdefghij" {
		attributes[string(key)] = strings.Repeat("x", 250)
	}
	for batch := range 12 {
		var nodes []*allotv1.Update
		for i := range 1000 {
			node := qt.Node(strings.Repeat("n", batch)+string(rune('一'+i)), 1)[0]
			node.GetNode().Attributes, nodes = attributes, append(nodes, node)
		}
		shim.Send(nodes)
	}
	response := s.open(http.MethodGet, partition+"/nodes", "")
	defer response.Body.Close()
	s.Open(t, &allotv1.Hello{Epoch: 1}).Send(qt.Synced())
	if n, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Errorf("the body ended well after %d bytes, though a new session replaced the nodes", n)
	}
}

func TestTheUIGetsThePathsThatAreNotTheAPIs(t *testing.T) {
	s := newSite(t, gateway.Options{})
	s.get("/").expect(t, 503, "Waiting for a shim")
	s.get("/nodes/a").expect(t, 404, "no page at this address")
	s.get("/ws/v1/nothing").expect(t, 404)
	s.get("/healthz").is(t, "ok\n")
}

func TestAnEventStreamThatIsCutOffSaysWhy(t *testing.T) {
	s := newSite(t, gateway.Options{})
	shim := s.Connect(t, "")
	shim.Apply(qt.Configure("", "event.maxStreamsPerHost", "1", "event.ringBufferCapacity", "1"))
	response := s.open(http.MethodGet, "/ws/v1/events/stream", "")
	defer response.Body.Close()
	s.get("/ws/v1/events/stream", "X-Forwarded-For", "192.0.2.1").expect(t, 503, "Too many streaming connections")

	// Two events at once overtake any reader of so small a ring.
	shim.Send(append(qt.Node("a", 1), qt.Node("b", 1)...))
	if body := string(qt.Must(io.ReadAll(response.Body))(t)); !strings.Contains(body, "}\n"+`{"status_code":200,"message":"The reader fell behind`) {
		t.Errorf("the stream was:\n%s", body)
	}
	shim.Apply(qt.Configure("", "event.trackingEnabled", "false"))
	s.get("/ws/v1/events/stream").expect(t, 500, "Event tracking is disabled")
}
