# Hadoop's TestFairScheduler, with its numbers.
config:
  root:
    policy: fair
    queues:
      a: {weight: 0.25, max: &high {cpu: 1000, memory: 1000Gi}}
      b: {weight: 0.75, max: *high}
nodes: [{name: node, resources: {cpu: 8, memory: 8Gi}}]
steps:
  - at: 0s # testFairShareWithHighMaxResources
    submit:
      - {name: small, queue: a, tasks: [{resources: {memory: 1Gi}, duration: 1s}]}
      - {name: large, queue: b, tasks: [{resources: {memory: 6Gi}, duration: 1s}]}
    expect: {queues: {root.a: {share: {memory: 2Gi}}, root.b: {share: {memory: 6Gi}}}}
  - at: 10s # testFairShareWithLowMaxResources
    reload:
      root:
        policy: fair
        queues:
          a: {weight: 0.75, max: &unit {cpu: 1, memory: 1Gi}}
          b: {weight: 0.25, max: {cpu: 3, memory: 3Gi}}
  - at: 10s
    submit:
      - {name: two, queue: a, tasks: [{count: 2, resources: *unit}]}
      - {name: four, queue: b, tasks: [{count: 4, resources: *unit}]}
    expect:
      apps: {two: {running: 1, reason: queue-max}, four: {running: 3, reason: queue-max}}
      queues: {root.a: {share: {memory: 1Gi}}, root.b: {share: {memory: 3Gi}}}
  - at: 20s # testFairShareWithZeroWeight
    reload:
      root: {policy: fair, queues: {a: {weight: 0}, b: {weight: 0}}}
    expect: {queues: {root.a: {share: {}}, root.b: {share: {}}}}
  - at: 30s # testFairShareWithZeroWeightNoneZeroMinRes
    reload:
      root: {policy: fair, queues: {a: &weightless {weight: 0, guarantee: {cpu: 1, memory: 1Mi}}, b: *weightless}}
    expect: {queues: {root.a: {share: {memory: 1Mi}}, root.b: {share: {memory: 1Mi}}}}
  - at: 40s # testFairShareWithNoneZeroWeightNoneZeroMinRes: a guarantee is a floor, and adds nothing.
    reload:
      root: {policy: fair, queues: {a: &floored {weight: 0.5, guarantee: *unit}, b: *floored}}
    expect: {queues: {root.a: {share: {memory: 4Gi}}, root.b: {share: {memory: 4Gi}}}}
