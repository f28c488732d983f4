# The REST route of each call of the query service. The routes stand here, not in
# annotations, so that the proto files import nothing from outside this directory
# but protobuf's own. Request fields that are not in the path are query parameters.
type: google.api.Service
config_version: 3

http:
  rules:
    - selector: allot.v1.QueryService.ListClusters
      get: /ws/v1/clusters
    - selector: allot.v1.QueryService.ListPartitions
      get: /ws/v1/partitions
    - selector: allot.v1.QueryService.ListSessions
      get: /ws/v1/sessions
    - selector: allot.v1.QueryService.ListPlacementRules
      get: /ws/v1/partition/{partition}/placementrules
    - selector: allot.v1.QueryService.GetQueueTree
      get: /ws/v1/partition/{partition}/queues
    - selector: allot.v1.QueryService.GetQueue
      get: /ws/v1/partition/{partition}/queue/{queue}
    - selector: allot.v1.QueryService.ListQueues
      get: /ws/v1/partition/{partition}/queue-list
    - selector: allot.v1.QueryService.ListApplications
      get: /ws/v1/partition/{partition}/applications/{state}
      additional_bindings:
        - get: /ws/v1/partition/{partition}/queue/{queue}/applications
        - get: /ws/v1/partition/{partition}/queue/{queue}/applications/{state}
    - selector: allot.v1.QueryService.GetApplication
      get: /ws/v1/partition/{partition}/application/{id}
      additional_bindings:
        - get: /ws/v1/partition/{partition}/queue/{queue}/application/{id}
    - selector: allot.v1.QueryService.Explain
      get: /ws/v1/partition/{partition}/explain
      additional_bindings:
        - get: /ws/v1/partition/{partition}/application/{application}/explain
        - get: /ws/v1/partition/{partition}/pod/{pod}/explain
    - selector: allot.v1.QueryService.ListNodes
      get: /ws/v1/partition/{partition}/nodes
    - selector: allot.v1.QueryService.GetNode
      get: /ws/v1/partition/{partition}/node/{node}
    - selector: allot.v1.QueryService.ListNodeUtilizations
      get: /ws/v1/scheduler/node-utilizations
    - selector: allot.v1.QueryService.GetNodeUtilization
      get: /ws/v1/scheduler/node-utilization
    - selector: allot.v1.QueryService.ListUsers
      get: /ws/v1/partition/{partition}/usage/users
    - selector: allot.v1.QueryService.GetUser
      get: /ws/v1/partition/{partition}/usage/user/{user}
    - selector: allot.v1.QueryService.ListGroups
      get: /ws/v1/partition/{partition}/usage/groups
    - selector: allot.v1.QueryService.GetGroup
      get: /ws/v1/partition/{partition}/usage/group/{group}
    - selector: allot.v1.QueryService.ListEvents
      get: /ws/v1/events/batch
    - selector: allot.v1.QueryService.StreamEvents
      get: /ws/v1/events/stream
    - selector: allot.v1.QueryService.GetApplicationHistory
      get: /ws/v1/history/apps
    - selector: allot.v1.QueryService.GetContainerHistory
      get: /ws/v1/history/containers
    - selector: allot.v1.QueryService.GetHealth
      get: /ws/v1/scheduler/healthcheck
    - selector: allot.v1.QueryService.GetMetrics
      get: /ws/v1/metrics
    - selector: allot.v1.QueryService.DumpState
      get: /debug/fullstatedump
    - selector: allot.v1.QueryService.GetConfig
      get: /ws/v1/config
    - selector: allot.v1.QueryService.ValidateConfig
      post: /ws/v1/validate-conf
      body: queues_yaml
