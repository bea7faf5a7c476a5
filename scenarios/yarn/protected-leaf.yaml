# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemption, with its numbers.
# b keeps its 54, so c gives all 10.
config:
  root:
    queues:
      a: {guarantee: {cpu: 55}}
      b: {guarantee: {cpu: 25}, preemption: {protected: true}}
      c: {guarantee: {cpu: 20}}
  preemption: {enabled: true}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 54, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 46, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: a-more, queue: a, tasks: [{count: 10, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {b: {preempted: 0}, c: {preempted: 10}, a-more: {running: 10}}
      queues: {root: {containersPreempted: 10}}
