# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemptionHierarchical. b keeps
# the 10 that it has borrowed, and c is at its guarantee, so f's 10 come from e, as in YARN.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 100}
        queues:
          b: {guarantee: {cpu: 50}, preemption: {protected: true}}
          c: {guarantee: {cpu: 50}}
      d:
        guarantee: {cpu: 100}
        queues:
          e: {guarantee: {cpu: 10}}
          f: {guarantee: {cpu: 90}}
  preemption: {enabled: true}
nodes: [{name: node, count: 20, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 60, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 50, resources: {cpu: 1}}]}
      - {name: e, queue: e, tasks: [{count: 90, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: f-more, queue: f, tasks: [{count: 10, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {b: {preempted: 0}, c: {preempted: 0}, e: {preempted: 10}, f-more: {running: 10}}
      queues: {root: {containersPreempted: 10}}
