# Hadoop's TestProportionalCapacityPreemptionPolicy.testOverCapacityImbalance, with its numbers. b
# is under its entitlement of 50, but has its share, so it does not claim.
config:
  root:
    queues:
      a: {guarantee: {cpu: 40}}
      b: {guarantee: {cpu: 40}}
      c: {guarantee: {cpu: 20}}
  preemption: {enabled: true}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: a, queue: a, tasks: [{count: 55, resources: {cpu: 1}}]}
      - {name: b, queue: b, tasks: [{count: 45, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: a-more, queue: a, tasks: [{count: 10, resources: {cpu: 1}}]}
      - {name: b-more, queue: b, tasks: [{count: 10, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {a: {preempted: 0}, b-more: {running: 0}}
      queues: {root: {containersPreempted: 0}}
