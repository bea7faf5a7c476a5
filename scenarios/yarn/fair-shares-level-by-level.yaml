# Hadoop's TestFairScheduler.testSimpleHierarchicalFairShareCalculation, with its numbers.
config:
  root: {policy: fair, queues: {default: {}, parent: {queues: {queue2: {}, queue3: {}}}}}
nodes: [{name: node, resources: {memory: 240Mi}}]
steps:
  - at: 0s
    submit:
      - {name: one, queue: default, tasks: &many [{count: 24, resources: {memory: 10Mi}}]}
      - {name: two, queue: queue2, tasks: *many}
      - {name: three, queue: queue3, tasks: *many}
    expect:
      queues:
        root.default: {share: &half {memory: 120Mi}, entitlement: *half, allocated: *half}
        root.parent.queue2: &leaf {share: &quarter {memory: 60Mi}, entitlement: *quarter, allocated: *quarter}
        root.parent.queue3: *leaf
