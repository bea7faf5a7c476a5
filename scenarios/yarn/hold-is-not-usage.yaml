# Hadoop's TestLeafQueue.testReservation. What is allocated is as in YARN: 2, 1 and 4Gi.
# Differs: YARN reserves the node at once, and charges the whole 4 GB to the queue. Here the hold
# comes after a minute, covers what is idle, and is charged to nobody.
config:
  root: {queues: {a: {guarantee: 8.5%}, rest: {}}}
nodes: [{name: node, resources: {memory: 4Gi}}]
steps:
  - at: 0s
    submit:
      - {name: small, user: u0, queue: a, tasks: [{resources: &one {memory: 1Gi}, duration: 2m}, {resources: *one, duration: 3m}]}
      - {name: large, user: u1, queue: a, tasks: [{resources: {memory: 4Gi}}]}
  - {at: 59s, expect: {queues: {root.a: {allocated: {memory: 2Gi}, held: {}}}}}
  - at: 1m
    expect: {queues: {root.a: {allocated: {memory: 2Gi}, held: {memory: 2Gi}, pending: {memory: 4Gi}}}}
  - at: 2m
    submit: [{name: late, queue: a, tasks: [{resources: *one}]}]
    expect:
      apps: {late: {running: 0, reason: held}}
      queues: {root.a: {allocated: {memory: 1Gi}, held: {memory: 3Gi}}}
  - at: 3m
    expect: {apps: {large: {running: 1}}, queues: {root.a: {allocated: {memory: 4Gi}, held: {}}}}
