# A match on any ancestor admits, and mappings place what names no queue.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - at: 0s
    submit:
      - {name: by-root, user: boss, queue: etl, tasks: *one}
      - {name: by-parent, user: bo, groups: [prod], queue: etl, tasks: *one}
      - {name: by-admin, user: cy, groups: [ops], queue: etl, tasks: *one}
      - {name: user-mapped, user: josé, tasks: *one}
      - {name: asks-default, user: josé, queue: default, tasks: *one}
      - {name: asks-root-default, user: josé, queue: root.default, tasks: *one}
      - {name: asks-dev, user: josé, queue: dev, tasks: *one}
      - {name: group-mapped, user: di, groups: [prod, analysts], tasks: *one}
      - {name: created, user: e.f, groups: [staff], tasks: *many}
      - {name: unmapped, user: gil, tasks: *one}
    expect:
      apps:
        user-mapped: {queue: root.prod.etl}
        asks-default: {queue: root.prod.etl}
        asks-root-default: {queue: root.default}
        asks-dev: {queue: root.dev}
        group-mapped: {queue: root.prod.reports}
        created: {queue: root.users.e_dot_f, running: 5}
        unmapped: {queue: root.default}
  - {at: 1s, submit: [{name: stranger, user: gil, queue: etl, tasks: *one}], refused: may not submit}
  - {at: 1s, submit: [{name: sibling, user: josé, queue: reports, tasks: *one}], refused: may not submit}
  - {at: 1s, submit: [{name: user-named-as-group, user: prod, queue: etl, tasks: *one}], refused: may not submit}
