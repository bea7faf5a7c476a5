# Hadoop's TestLeafQueue.testSingleQueueWithMultipleUsers. It ends as in YARN, at 3, 0, 3 and 2Gi.
# Differs: on the way, YARN lets u0 have a second container under a limit of 1x.
config:
  root: {queues: {a: {guarantee: 8.5%, users: {minShare: 25%, max: 1x}}, rest: {}}}
nodes: [{name: node, resources: {memory: 8Gi}}]
steps:
  - at: 0s
    submit:
      - {name: app0, user: u0, queue: a, tasks: &ten [{count: 10, resources: {memory: 1Gi}}]}
      - {name: app1, user: u0, queue: a, tasks: *ten}
    expect: {apps: {app0: {running: 1}, app1: {running: 0}}}
  - at: 1s
    submit:
      - {name: app2, user: u1, queue: a, tasks: [{resources: {memory: 3Gi}}]}
      - {name: app3, user: u2, queue: a, tasks: [{count: 2, resources: {memory: 1Gi}}]}
    expect: {apps: {app0: {running: 1}, app2: {running: 1}, app3: {running: 1, reason: user-max}}}
  - at: 2s # The queue holds 5Gi, which is over its new max.
    reload:
      root: {queues: {a: {guarantee: 8.5%, max: 50%, users: {minShare: 25%, max: 10x}}, rest: {}}}
    expect: {apps: {app0: &capped {running: 1, reason: queue-max}, app3: *capped}}
  - at: 3s # u0 yields once it has a third of 8Gi, so the last gigabyte goes to u2.
    reload:
      root: {queues: {a: {guarantee: 8.5%, users: {minShare: 25%, max: 10x}}, rest: {}}}
    expect: {apps: {app0: {running: 3}, app1: {running: 0}, app2: {running: 1}, app3: {running: 2}}}
