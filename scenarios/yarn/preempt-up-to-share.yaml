# Hadoop's TestProportionalCapacityPreemptionPolicy.testProportionalPreemption, with its numbers.
# The entitlements are 14.3, 57.1 and 28.6. c claims only up to its share of 20, from a, which is
# furthest over.
config:
  root:
    queues:
      a: {guarantee: {cpu: 10}}
      b: {guarantee: {cpu: 40}}
      c: {guarantee: {cpu: 20}}
      d: {guarantee: {cpu: 30}}
  preemption: {enabled: true}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: a, queue: a, tasks: [{count: 30, resources: {cpu: 1}}]}
      - {name: b, queue: b, tasks: [{count: 60, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 10, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: a-more, queue: a, tasks: [{count: 20, resources: {cpu: 1}}]}
      - {name: b-more, queue: b, tasks: [{count: 5, resources: {cpu: 1}}]}
      - {name: c-more, queue: c, tasks: [{count: 20, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {a: {preempted: 10}, b: {preempted: 0}, c-more: {running: 10}}
      queues: {root: {containersPreempted: 10}}
