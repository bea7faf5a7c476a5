# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueueDisablePreemptionInheritParent, with
# its numbers. c and d divide a's 500 as 333.3 and 166.7. They can spare 199, and f's guarantee
# takes the last from c, which is further over.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 500}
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
      apps: {c: {preempted: 17}, d: {preempted: 183}, f-more: {running: 200}}
      queues: {root: {containersPreempted: 200}}
