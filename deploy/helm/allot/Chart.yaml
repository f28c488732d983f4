apiVersion: v2
name: allot
description: A batch scheduler for Kubernetes, with hierarchical queues, gangs and preemption
type: application
version: 0.1.0
appVersion: 0.1.0
# The webhook's registration needs match conditions.
kubeVersion: ">=1.30.0-0"
