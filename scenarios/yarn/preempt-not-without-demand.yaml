# Hadoop's TestProportionalCapacityPreemptionPolicy.testIgnore, with its numbers. Nothing waits, so
# b and c keep what they borrowed.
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
      - {name: b, queue: b, tasks: [{count: 60, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 40, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {b: {preempted: 0}, c: {preempted: 0}}
      queues: {root: {containersPreempted: 0}}
