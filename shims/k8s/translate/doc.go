// Package translate puts Kubernetes pods and nodes in the terms of the scheduler
// interface. The core knows nothing of Kubernetes, so every quirk of
// kube-scheduler's filters that the interface does not share is settled here: an
// empty node selector term matches no node, a nil label selector no pod, and so on.
//
// All functions are pure and safe for concurrent use. Results may share maps and
// slices with the objects that they came from, so treat both as read-only.
//
// Shapes are canonical: lists whose order means nothing are sorted, so the pods of
// one job, and of jobs that only spell their needs differently, have equal shapes.
//
// A pod's volumes depend on other objects. Package volume adds them to a shape.
package translate
