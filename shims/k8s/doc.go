// Package k8s is the Kubernetes shim: it tells the core about a cluster, and binds and
// evicts pods as the core decides.
//
//	API server --> cluster --> mirror --> session client --> core
//	     ^        (informers)  (declares)       |
//	     |                                      v
//	     +------- write <-- pace <---------- leader (acts on decisions)
//
// Every replica runs the upper line, so a standby is warm. The one that holds the Lease
// (package lease) opens the session and runs the lower line too.
//
// The other packages each hold one body of knowledge:
//
//	translate      pods and nodes as shapes and constraints
//	volume         volumes as constraints, and readying them for a bind
//	meta           YuniKorn's labels and annotations
//	settings       the keys of the ConfigMaps
//	configuration  which configuration is in force, and the last good one
//	gang           placeholder pods, and the check of ResourceQuotas
//	memo           the core's memos as signed annotations
//	events         a bounded lane for Kubernetes events
//	metrics        the shim's metrics
//	admission      the webhook, which is a program of its own
//
// The API server is the limit on speed, so the rule throughout is one write per pod: its
// Binding. All else is debounced, aggregated or put off until binds are quiet.
package k8s
