# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemptionInheritParent. a
# keeps its 700, and f, g and h divide the other 300 as 120, 120 and 60.
# Differs: YARN takes nothing, so f bears the whole shortfall. Here all three bear it in proportion.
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
      apps: {c: {preempted: 0}, d: {preempted: 0}, g: {preempted: 80}, h: {preempted: 40}, f-more: {running: 120}}
      queues: {root: {containersPreempted: 120}}
