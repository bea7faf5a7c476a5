# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemptionInheritParent. a
# keeps its 700. g and h are within their guarantees, so nothing is taken for f, as in YARN.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 500}
        preemption: {protected: true}
        queues:
          b: {guarantee: {cpu: 200}}
          c: {guarantee: {cpu: 200}}
          d: {guarantee: {cpu: 100}}
      e:
        guarantee: {cpu: 500}
        queues:
          f: {guarantee: {cpu: 200}}
          g: {guarantee: {cpu: 200}}
          h: {guarantee: {cpu: 100}}
  preemption: {enabled: true}
nodes: [{name: node, count: 100, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: c, queue: c, tasks: [{count: 350, resources: {cpu: 1}}]}
      - {name: d, queue: d, tasks: [{count: 350, resources: {cpu: 1}}]}
      - {name: g, queue: g, tasks: [{count: 200, resources: {cpu: 1}}]}
      - {name: h, queue: h, tasks: [{count: 100, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: f-more, queue: f, tasks: [{count: 200, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {c: {preempted: 0}, d: {preempted: 0}, g: {preempted: 0}, h: {preempted: 0}, f-more: {running: 0}}
      queues: {root: {containersPreempted: 0}}
