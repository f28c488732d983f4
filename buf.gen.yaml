version: v2
inputs:
  - directory: proto
plugins:
  - local: bin/tools/protoc-gen-go
    out: .
    opt: module=github.com/allot-scheduler/allot
  - local: bin/tools/protoc-gen-go-grpc
    out: .
    opt: module=github.com/allot-scheduler/allot
  - local: bin/tools/protoc-gen-grpc-gateway
    out: gateway/internal/allotv1
    opt:
      - module=github.com/allot-scheduler/allot/api/allotv1
      - standalone=true
      - grpc_api_configuration=proto/allot/v1/query_routes.yaml
  - local: [go, run, ./gateway/internal/protoc-gen-openapi]
    out: gateway/openapi
    opt: routes=proto/allot/v1/query_routes.yaml
    strategy: all
