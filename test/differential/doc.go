// Package differential checks Allot against the real kube-scheduler. From a seed it makes
// a random cluster with running pods and storage, and random probe pods. It asks both
// schedulers for every node on which each probe may go, and the answers must be equal.
//
// kube-scheduler answers through an extender, which is shown the nodes that passed all its
// filters and refuses them. Allot answers through its session: the probe is placed again
// and again, each time barred from the nodes that it has had, until it waits.
//
// ALLOT_DIFFERENTIAL_SEEDS=1-200 runs those seeds in place of the usual few.
package differential
