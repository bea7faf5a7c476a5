# Hadoop's TestFairSchedulerPreemption in its fair-share mode, with its numbers. In each round one
# app fills the cluster's memory, and a second is entitled to half of it.
config:
  root:
    policy: fair
    queues:
      open: {queues: {p1: {}, p2: {}}}
      solo: {}
      safe: {preemption: {protected: true}, queues: {n1: {}, n2: {}}}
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
  # testPreemptionWithinSameLeafQueue
  - {at: 21s, submit: [{name: neighbour, queue: p1, tasks: *want}]}
  - {at: 22s, expect: {apps: {greedy: {running: 4, preempted: 12}, neighbour: {running: 2}}}}
  - {at: 23s, kill: neighbour, expect: {apps: {greedy: {running: 8}}}}
  # testPreemptionBetweenSiblingQueuesWithParentAtFairShare
  - {at: 31s, submit: [{name: uncle, queue: solo, tasks: *want}]}
  - {at: 32s, expect: {apps: {greedy: {running: 4}, uncle: {running: 2}}}}
  - {at: 33s, submit: [{name: third, queue: p2, tasks: *want}]}
  - {at: 34s, expect: {apps: {greedy: {running: 2}, uncle: {running: 2, preempted: 0}, third: {running: 1}}}}
  - {at: 35s, kill: greedy}
  - {at: 35s, kill: uncle}
  - {at: 35s, kill: third}
  # testNoPreemptionFromDisallowedQueue
  - {at: 40s, submit: [{name: protected, queue: n1, tasks: *fill}]}
  - {at: 41s, submit: [{name: starved, queue: p1, tasks: *want}]}
  - {at: 1h, expect: {apps: {protected: {running: 8, preempted: 0}, starved: {running: 0}}}}
