# Hadoop's TestProportionalCapacityPreemptionPolicy.testHierarchicalLarge. Each parent is entitled
# to its share, which leaves b 60 and h 85.
# Differs: YARN's floating-point error makes it 9 and 6.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 200}
        queues:
          b: {guarantee: {cpu: 60}}
          c: {guarantee: {cpu: 140}}
      d:
        guarantee: {cpu: 100}
        queues:
          e: {guarantee: {cpu: 70}}
          f: {guarantee: {cpu: 30}}
      g:
        guarantee: {cpu: 100}
        queues:
          h: {guarantee: {cpu: 10}}
          i: {guarantee: {cpu: 90}}
  preemption: {enabled: true}
nodes: [{name: node, count: 40, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 70, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 140, resources: {cpu: 1}}]}
      - {name: e, queue: e, tasks: [{count: 50, resources: {cpu: 1}}]}
      - {name: f, queue: f, tasks: [{count: 50, resources: {cpu: 1}}]}
      - {name: h, queue: h, tasks: [{count: 90, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: i-more, queue: i, tasks: [{count: 15, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {b: {preempted: 10}, f: {preempted: 0}, h: {preempted: 5}, i-more: {running: 15}}
      queues: {root: {containersPreempted: 15}}
