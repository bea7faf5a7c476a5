# The weight mode of Hadoop's Capacity Scheduler page, with its numbers.
config:
  root: {queues: {a: {weight: 3}, b: {weight: 2}, c: {weight: 5}}}
nodes: [{name: node, resources: {cpu: 100}}]
steps:
  - at: 0s
    expect: {queues: {root.a: {share: {cpu: 30}}, root.b: {share: {cpu: 20}}, root.c: {share: {cpu: 50}}}}
  - at: 1s
    reload:
      root: {queues: {a: {weight: 3}, b: {weight: 2}, c: {weight: 5}, d: {weight: 10}}}
    expect:
      queues: {root.a: {share: {cpu: 15}}, root.b: {share: {cpu: 10}}, root.c: {share: {cpu: 25}}, root.d: {share: {cpu: 50}}}
