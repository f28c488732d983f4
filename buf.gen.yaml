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
