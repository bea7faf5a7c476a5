# Hadoop's TestCapacitySchedulerQueues.testRefreshQueuesWithNewQueue: b4 gets 10% of 20%, as in YARN.
config:
  root:
    queues:
      a: {guarantee: 10%, queues: &under-a {a1: {}, a2: {}}}
      b: {guarantee: 90%, queues: {b1: {guarantee: 50%}, b2: {guarantee: 30%}, b3: {guarantee: 20%}}}
nodes: [{name: node, resources: {cpu: 100}}]
steps:
  - {at: 0s, expect: {queues: {root.b.b3: {share: {cpu: 18}}, root.b.b4: null}}}
  - at: 1s
    reload:
      root:
        queues:
          a: {guarantee: 80%, queues: *under-a}
          b:
            guarantee: 20%
            queues: {b1: {guarantee: 50%}, b2: {guarantee: 30%}, b3: {guarantee: 10%}, b4: {guarantee: 10%}}
    expect: {queues: {root.a: {share: {cpu: 80}}, root.b.b3: {share: {cpu: 2}}, root.b.b4: {share: {cpu: 2}}}}
