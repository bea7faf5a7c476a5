version: "2"

run:
  tests: true
  allow-serial-runners: true

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/heddle-sched/heddle

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - nolintlint
    - revive
    - unconvert
    - unparam

  settings:
    # The core is a deterministic state machine: commands and the time go in, and effects come
    # out. depguard and forbidigo keep everything else from getting in.
    depguard:
      rules:
        core:
          list-mode: lax
          files:
            - ${config-path}/scheduler/**
            - ${config-path}/metrics/*.go
            - "!${config-path}/metrics/*/**"
            - "!$test"
          allow:
            - net/url # It only parses.
          deny:
            - {pkg: sync, desc: the core has one caller at a time}
            - {pkg: context, desc: the core never blocks}
            - {pkg: golang.org/x/sync, desc: the core has one caller at a time}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: io$, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: log, desc: the core reports through its output}
            - {pkg: math/rand, desc: the core is deterministic}
            - {pkg: crypto/rand, desc: the core is deterministic}
            - {pkg: google.golang.org/protobuf, desc: wire forms belong in internal/rpc/wire}
            - {pkg: github.com/heddle-sched/heddle/proto, desc: wire forms belong in internal/rpc/wire}
            - {pkg: google.golang.org/grpc, desc: transport belongs in the server}
            - {pkg: github.com/prometheus, desc: exporting belongs in metrics/exporter}
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: the core lies below it}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: the core lies below it}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: the core lies below it}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: the core lies below it}
            - {pkg: github.com/heddle-sched/heddle/internal/queuefile, desc: the core lies below it}
            - {pkg: github.com/heddle-sched/heddle/internal/rpc, desc: the core lies below it}
            - {pkg: github.com/heddle-sched/heddle/internal/yarn, desc: the core knows nothing of YARN}
        # Each folder imports only those below it: cli; server, node and sim; queuefile; rpc and yarn; format.
        # cli/report, the forms that people and scripts read, is open to server and sim.
        product:
          list-mode: lax
          files: ["$all", "!${config-path}/internal/testing/**", "!$test"]
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/testing, desc: only tests use test helpers}
        server:
          list-mode: lax
          files: ["${config-path}/internal/server/**", "!$test"]
          allow:
            - github.com/heddle-sched/heddle/internal/cli/report
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: the server knows its peers only by the API}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: the server knows its peers only by the API}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: the server knows its peers only by the API}
        node:
          list-mode: lax
          files: ["${config-path}/internal/node/**", "!$test"]
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: a node knows the manager only by the API}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: a node knows the manager only by the API}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: a node knows the manager only by the API}
            - {pkg: github.com/heddle-sched/heddle/internal/queuefile, desc: a node knows the manager only by the API}
            - {pkg: github.com/heddle-sched/heddle/scheduler$, desc: a node knows the manager only by the API}
        sim:
          list-mode: lax
          files: ["${config-path}/internal/sim/**", "!$test"]
          allow:
            - github.com/heddle-sched/heddle/internal/cli/report
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: a simulation drives the core and a replay calls the API}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: a simulation drives the core and a replay calls the API}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: a simulation drives the core and a replay calls the API}
        queuefile:
          list-mode: lax
          files: ["${config-path}/internal/queuefile/**", "!$test"]
          allow:
            - github.com/heddle-sched/heddle/internal/server/store
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: queuefile lies below these}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: queuefile lies below these}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: queuefile lies below these}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: queuefile lies below these}
        rpc:
          list-mode: lax
          files: ["${config-path}/internal/rpc/**", "!$test"]
          allow:
            - github.com/heddle-sched/heddle/internal/queuefile/effective
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: rpc serves both ends of a connection}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: rpc serves both ends of a connection}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: rpc serves both ends of a connection}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: rpc serves both ends of a connection}
            - {pkg: github.com/heddle-sched/heddle/internal/queuefile, desc: rpc serves both ends of a connection}
            - {pkg: github.com/heddle-sched/heddle/scheduler$, desc: rpc serves both ends of a connection}
        yarn:
          list-mode: lax
          files: ["${config-path}/internal/yarn/**", "!$test"]
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: the gateway and the nodes share these}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: the gateway and the nodes share these}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: the gateway and the nodes share these}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: the gateway and the nodes share these}
            - {pkg: github.com/heddle-sched/heddle/internal/queuefile, desc: the gateway and the nodes share these}
            - {pkg: github.com/heddle-sched/heddle/scheduler$, desc: the gateway and the nodes share these}
        values:
          list-mode: lax
          files: ["${config-path}/internal/format/**", "${config-path}/config/**", "${config-path}/resource/**", "!$test"]
          deny:
            - {pkg: github.com/heddle-sched/heddle/internal/cli, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/internal/node, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/internal/sim, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/internal/queuefile, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/internal/rpc, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/proto, desc: files and values lie below everything else}
            - {pkg: github.com/heddle-sched/heddle/scheduler$, desc: files and values lie below everything else}
        # client/deps_test.go checks the indirect imports too.
        client:
          list-mode: lax
          files: ["${config-path}/client/**", "${config-path}/internal/rpc/credfile/**", "${config-path}/internal/rpc/dial/**", "${config-path}/internal/rpc/protocol/**", "${config-path}/internal/rpc/retry/**", "!$test"]
          deny:
            - {pkg: github.com/heddle-sched/heddle/scheduler, desc: a client does not link it}
            - {pkg: github.com/heddle-sched/heddle/metrics, desc: a client does not link it}
            - {pkg: github.com/heddle-sched/heddle/config, desc: a client does not link it}
            - {pkg: github.com/heddle-sched/heddle/internal/rpc/wire, desc: a client does not link it}
            - {pkg: github.com/heddle-sched/heddle/internal/queuefile, desc: a client does not link it}
            - {pkg: github.com/heddle-sched/heddle/internal/server, desc: a client does not link it}
            - {pkg: go.etcd.io, desc: a client does not link it}
            - {pkg: go.uber.org/zap, desc: a client does not link it}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core is told the time by its caller
        - pattern: ^(fmt\.Print(f|ln)?|print(ln)?)$
          msg: the core does no I/O
    errcheck:
      exclude-functions:
        - (*google.golang.org/grpc.ClientConn).Close
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path-except: ^(scheduler/.*|metrics/[^/]*)\.go$
      # Tests may read the clock, and may have flags and tables at the top level.
      - linters: [forbidigo, gochecknoglobals]
        path: _test\.go$
