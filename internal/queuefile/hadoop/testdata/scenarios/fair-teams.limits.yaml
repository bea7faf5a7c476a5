# A percentage is of the cluster, and 0vcores lets work run.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - at: 0s
    submit:
      - {name: memory-only, user: ana, tasks: *many}
      - {name: ci, user: robot, queue: eng.ci, tasks: *many}
      - {name: first, user: josé, queue: eng.adhoc, tasks: *many}
      - {name: second, user: josé, queue: eng.adhoc, tasks: *one}
      - {name: created, user: bo, groups: [staff, lab], tasks: *many}
    expect:
      apps:
        memory-only: {queue: root.default, running: 10}
        ci: {running: 30}
        first: {running: 30}
        second: {running: 0}
        created: {queue: root.lab.bo, running: 4}
