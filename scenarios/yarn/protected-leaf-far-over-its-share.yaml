# Hadoop's TestProportionalCapacityPreemptionPolicy.testPerQueuePreemptionNotAllUntouchable. c keeps
# 800 of a's 1000. Nobody is taken under their guarantee for that, so g gets only the 100 that d holds
# over its own, as in YARN.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 1000}
        queues:
          b: {guarantee: {cpu: 800}}
          c: {guarantee: {cpu: 100}, preemption: {protected: true}}
          d: {guarantee: {cpu: 100}}
      e:
        guarantee: {cpu: 1000}
        queues:
          f: {guarantee: {cpu: 500}}
          g: {guarantee: {cpu: 300}}
          h: {guarantee: {cpu: 200}}
  preemption: {enabled: true}
nodes: [{name: node, count: 200, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 300, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 800, resources: {cpu: 1}}]}
      - {name: d, queue: d, tasks: [{count: 200, resources: {cpu: 1}}]}
      - {name: f, queue: f, tasks: [{count: 500, resources: {cpu: 1}}]}
      - {name: h, queue: h, tasks: [{count: 200, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: g-more, queue: g, tasks: [{count: 300, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {b: {preempted: 0}, c: {preempted: 0}, d: {preempted: 100}, g-more: {running: 100}}
      queues: {root: {containersPreempted: 100}}
