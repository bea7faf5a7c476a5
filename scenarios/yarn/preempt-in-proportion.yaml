# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemption, with its numbers.
# a wants 10, and b and c divide the other 90 as 50 and 40.
config:
  root:
    queues:
      a: {guarantee: {cpu: 55}}
      b: {guarantee: {cpu: 25}}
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
      apps: {b: {preempted: 4}, c: {preempted: 6}, a-more: {running: 10}}
      queues: {root: {containersPreempted: 10}}
