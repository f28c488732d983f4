// Package session is the client that a shim uses to talk to the core.
//
// A shim declares what exists (nodes, applications, pods, budgets, the
// configuration) and acts on decisions. The client remembers every declaration,
// so it can bring any core up to date by itself: the first start, a reconnect and
// a fail-over are all the same snapshot.
//
//	var client *session.Client
//	client = session.New(session.Options{Cores: cores}, session.Handler{
//		Place: func(p session.Placement) {
//			if client.Begin(p) {
//				start(p.Pod, p.Node) // or client.Refuse(p, why)
//			}
//		},
//	})
//	client.SetNode(node)
//	app, err := client.SetApplication(job)
//	client.SetPod(pod, app, shape)
//	client.Run(ctx, 0) // once all that exists has been declared
//
// # Calls never block
//
// Every method but Run and Pace returns at once, and may be called from any
// goroutine, from a handler, and with the shim's own locks held. Messages are
// encoded during the call, so the caller may reuse them. Declaring what has not
// changed sends nothing. An error means that the message cannot go on the wire at
// all; what the core objects to arrives later, as a Rejection.
//
// A shim that can produce updates faster than the core reads them calls Pace. If
// the core falls too far behind all the same, the client drops the session and
// sends a snapshot instead, so memory stays bounded and nothing is lost.
//
// # A placement's life
//
// A placement is only an offer until the shim calls Begin. An offer lapses when
// its session ends, its pod goes, or the core wants the room back. From Begin on,
// the pod counts as being on its node in every later session, until Refuse or RemovePod.
//
// The rate of Begin is what the client grants credit by, so call it when a worker
// is ready to act, not when queueing the placement.
package session
