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
          deny:
            - {pkg: sync, desc: the core has one caller at a time}
            - {pkg: context, desc: the core never blocks}
            - {pkg: golang.org/x/sync, desc: the core has one caller at a time}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: io, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: log, desc: the core reports through its output}
            - {pkg: math/rand, desc: the core is deterministic}
            - {pkg: crypto/rand, desc: the core is deterministic}
            - {pkg: google.golang.org/protobuf, desc: wire forms belong in internal/rpc/wire}
            - {pkg: github.com/heddle-sched/heddle/proto, desc: wire forms belong in internal/rpc/wire}
            - {pkg: google.golang.org/grpc, desc: transport belongs in the server}
            - {pkg: github.com/prometheus, desc: exporting belongs in metrics/exporter}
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
