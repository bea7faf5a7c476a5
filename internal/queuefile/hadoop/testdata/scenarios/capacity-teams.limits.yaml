# User limits, maxima, app limits, container sizes, lifetimes and states.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - at: 0s
    submit:
      - {name: factor-1, user: boss, queue: root.default, tasks: *many}
      - {name: factor-2, user: boss, queue: dev, tasks: *many}
      - {name: second, user: bo, queue: dev, tasks: *one}
      - {name: no-factor, user: boss, queue: reports, tasks: *many}
    expect:
      queues: {root.prod.etl: {share: {cpu: 40}}, root.prod.reports: {share: {cpu: 10}}}
      apps:
        factor-1: {running: 10, reason: user-max}
        factor-2: {running: 40, reason: user-max}
        second: {running: 0, reason: running-apps-limit}
        no-factor: {running: 30, reason: queue-max}
  - {at: 1s, submit: [{name: third, queue: dev, tasks: *one}], refused: maxApps is 2}
  - {at: 1s, submit: [{name: late, user: boss, queue: old, tasks: *one}], refused: stopped}
  - {at: 1s, submit: [{name: big, user: boss, queue: etl, tasks: [{resources: {memory: 5Gi}}]}], refused: maxContainer}
  - {at: 601s, expect: {apps: {no-factor: {running: 0}, factor-1: {running: 10}}}}
