# Hadoop's TestProportionalCapacityPreemptionPolicy.testZeroGuarOverCap, with its numbers. c and f
# get the 30 that are free. b is under its entitlement of 75, but has no share to claim.
config:
  root:
    queues:
      a:
        guarantee: {cpu: 100}
        queues:
          b: {guarantee: {cpu: 0}}
          c: {guarantee: {cpu: 100}}
          d: {guarantee: {cpu: 0}}
      e:
        guarantee: {cpu: 100}
        queues:
          f: {guarantee: {cpu: 100}}
  preemption: {enabled: true}
nodes: [{name: node, count: 20, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 60, resources: {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 20, resources: {cpu: 1}}]}
      - {name: d, queue: d, tasks: [{count: 90, resources: {cpu: 1}}]}
  - at: 1s
    submit:
      - {name: b-more, queue: b, tasks: [{count: 30, resources: {cpu: 1}}]}
      - {name: c-more, queue: c, tasks: [{count: 10, resources: {cpu: 1}}]}
      - {name: d-more, queue: d, tasks: [{count: 10, resources: {cpu: 1}}]}
      - {name: f-more, queue: f, tasks: [{count: 20, resources: {cpu: 1}}]}
  - at: 1h
    expect:
      apps: {d: {preempted: 0}, b-more: {running: 0}, c-more: {running: 10}, f-more: {running: 20}}
      queues: {root: {containersPreempted: 0}}
