# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemptionBroadHierarchical.
# b keeps what it has borrowed, and c is at its guarantee, so all 50 come from e, as in YARN.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 350}
        queues:
          b: {guarantee: {cpu: 150}, preemption: {protected: true}}
          c: {guarantee: {cpu: 200}}
      d:
        guarantee: {cpu: 400}
        queues:
          e: {guarantee: {cpu: 200}}
          f: {guarantee: {cpu: 200}}
      g:
        guarantee: {cpu: 250}
        queues:
          h: {guarantee: {cpu: 100}}
          i: {guarantee: {cpu: 150}}
  preemption: {enabled: true}
nodes: [{name: node, count: 100, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 200, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 200, resources: {cpu: 1}}]}
      - {name: e, queue: e, tasks: [{count: 250, resources: {cpu: 1}}]}
      - {name: f, queue: f, tasks: [{count: 150, resources: {cpu: 1}}]}
      - {name: h, queue: h, tasks: [{count: 150, resources: {cpu: 1}}]}
      - {name: i, queue: i, tasks: [{count: 50, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: f-more, queue: f, tasks: [{count: 50, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {b: {preempted: 0}, c: {preempted: 0}, e: {preempted: 50}, h: {preempted: 0}, f-more: {running: 50}}
      queues: {root: {containersPreempted: 50}}
