# Hadoop's TestLeafQueue.testSingleQueueWithOneUser. The share is 8.5% of 8Gi, or 696.32Mi.
# Differs: YARN rounds the limit up to 1 GB, and grants while a user is at or under it, so the first
# app gets 2. Here only a user's first container may pass the limit. The later numbers are YARN's.
config:
  root: {queues: {a: {guarantee: 8.5%, users: {max: 1x}}, rest: {}}}
nodes: [{name: node, resources: {memory: 8Gi}}]
steps:
  - at: 0s
    submit:
      - {name: first, queue: a, tasks: [{count: 3, resources: {memory: 1Gi}}]}
      - {name: second, queue: a, tasks: [{count: 2, resources: {memory: 1Gi}}]}
    expect:
      apps: {first: {running: 1, reason: user-max}, second: {running: 0, reason: user-max}}
      queues: {root.a: {available: {memory: 0}}}
  - at: 1s
    reload:
      root: {queues: {a: {guarantee: 8.5%, max: 50%, users: {max: 10x}}, rest: {}}}
    expect: {apps: {first: {running: 3}, second: {running: 1, reason: queue-max}}}
  - {at: 2s, kill: second}
  - {at: 2s, kill: first, expect: {queues: {root.a: {allocated: {}, available: {memory: 696.32Mi}}}}}
