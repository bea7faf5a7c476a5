version: v2
plugins:
  - local: bin/tools/protoc-gen-go
    out: .
    opt: module=github.com/heddle-sched/heddle
  - local: bin/tools/protoc-gen-go-grpc
    out: .
    opt: module=github.com/heddle-sched/heddle
  # These two are tools of the main module, so that they have the version of the library that runs their output.
  - local: [go, tool, protoc-gen-grpc-gateway]
    strategy: all
    out: internal/proto/gateway
    opt: [standalone=true, grpc_api_configuration=proto/http.yaml, module=github.com/heddle-sched/heddle/proto/heddle/v1]
  - local: [go, tool, protoc-gen-openapiv2]
    exclude_types: [heddle.stored.v1, heddle.hadoop]
    strategy: all
    out: internal/proto/gateway
    opt: [grpc_api_configuration=proto/http.yaml, allow_merge=true, merge_file_name=heddle, simple_operation_ids=true]
