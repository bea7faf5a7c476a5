# Hadoop's TestFairSchedulerPreemption in its min-share mode. The numbers are YARN's, except where a
# step says that it differs.
x-leaf: &leaf {guarantee: {cpu: 4, memory: 4Gi}}
config:
  root:
    policy: fair
    queues:
      open: {queues: {p1: *leaf, p2: *leaf}}
      solo: {}
      safe: {preemption: {protected: true}, queues: {n1: *leaf, n2: *leaf}}
  preemption: {enabled: true, after: 0s, grace: 0s}
nodes: [{name: node, count: 2, resources: {cpu: 12, memory: 4Gi}}]
x-tasks:
  - &fill [{count: 8, resources: {cpu: 1, memory: 1Gi}}]
  - &want [{count: 4, resources: {cpu: 2, memory: 2Gi}}]
steps:
  - {at: 0s, submit: [{name: greedy, queue: p1, tasks: *fill}]}
  # testPreemptionBetweenTwoSiblingLeafQueues
  - {at: 1s, submit: [{name: sibling, queue: p2, tasks: *want}]}
  - {at: 2s, expect: {apps: {greedy: {running: 4, preempted: 4}, sibling: {running: 2}}}}
  - {at: 3s, kill: sibling, expect: {apps: {greedy: {running: 8}}}}
  # testPreemptionBetweenNonSiblingQueues
  - {at: 11s, submit: [{name: cousin, queue: n1, tasks: *want}]}
  - {at: 12s, expect: {apps: {greedy: {running: 4, preempted: 8}, cousin: {running: 2}}}}
  - {at: 13s, kill: cousin, expect: {apps: {greedy: {running: 8}}}}
  # testPreemptionWithinSameLeafQueue. Differs: with only a min-share timeout, YARN lets the first
  # app keep all 8. Here there is one timeout, and it covers the apps of a fair leaf.
  - {at: 21s, submit: [{name: neighbour, queue: p1, tasks: *want}]}
  - {at: 22s, expect: {apps: {greedy: {running: 4, preempted: 12}, neighbour: {running: 2}}}}
  - {at: 23s, kill: greedy}
  - {at: 23s, kill: neighbour}
  # testNoPreemptionFromDisallowedQueue
  - {at: 30s, submit: [{name: protected, queue: n1, tasks: *fill}]}
  - {at: 31s, submit: [{name: starved, queue: p1, tasks: *want}]}
  - {at: 1h, expect: {apps: {protected: {running: 8, preempted: 0}, starved: {running: 0}}}}
