version: v2
plugins:
  - local: bin/tools/protoc-gen-go
    out: .
    opt: module=github.com/heddle-sched/heddle
  - local: bin/tools/protoc-gen-go-grpc
    out: .
    opt: module=github.com/heddle-sched/heddle
