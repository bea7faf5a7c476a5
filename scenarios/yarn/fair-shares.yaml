# Hadoop's TestComputeFairShares, with its numbers: a share is weight x R, held between the
# guarantee and the max.
config: &equal
  root: {policy: fair, queues: {a: {}, b: {}, c: {}, d: {}}}
nodes: [{name: node, resources: {cpu: 40, memory: 40Mi}}]
steps:
  - at: 0s # testEqualSharing
    expect:
      queues: {root.a: &ten {share: {cpu: 10, memory: 10Mi}}, root.b: *ten, root.c: *ten, root.d: *ten}
  - at: 1s # testLowMaxShares: c and d stop at their max, and a and b halve the other 26.
    reload:
      root:
        policy: fair
        queues: {a: {max: {cpu: 100}}, b: {max: {cpu: 50}}, c: {max: {cpu: 11}}, d: {max: {cpu: 3}}}
    expect:
      queues: {root.a: {share: {cpu: 13}}, root.b: {share: {cpu: 13}}, root.c: {share: {cpu: 11}}, root.d: {share: {cpu: 3}}}
  - at: 2s # testMinShares: the guarantees leave nothing for c.
    reload:
      root:
        policy: fair
        queues: {a: {guarantee: {cpu: 20}}, b: {guarantee: {cpu: 18}}, c: {}, d: {guarantee: {cpu: 2}}}
    expect:
      queues: {root.a: {share: {cpu: 20}}, root.b: {share: {cpu: 18}}, root.c: {share: {cpu: 0}}, root.d: {share: {cpu: 2}}}
  - at: 3s
    addNodes: [{name: node, resources: {cpu: 45, memory: 45Mi}}]
  - at: 4s # testWeightedSharing: R is 10.
    reload:
      root: {policy: fair, queues: {a: {weight: 2}, b: {}, c: {}, d: {weight: 0.5}}}
    expect:
      queues: {root.a: {share: {cpu: 20}}, root.b: {share: {cpu: 10}}, root.c: {share: {cpu: 10}}, root.d: {share: {cpu: 5}}}
  - at: 5s # testWeightedSharingWithMaxShares: R is 16.
    reload:
      root:
        policy: fair
        queues:
          a: {weight: 2, max: {cpu: 10}}
          b: {max: {cpu: 11}}
          c: {max: {cpu: 30}}
          d: {weight: 0.5, max: {cpu: 20}}
    expect:
      queues: {root.a: {share: {cpu: 10}}, root.b: {share: {cpu: 11}}, root.c: {share: {cpu: 16}}, root.d: {share: {cpu: 8}}}
  - at: 6s # testWeightedSharingWithMinShares and testCPU: R is 5.
    reload:
      root:
        policy: fair
        queues:
          a: {weight: 2, guarantee: {cpu: 20, memory: 20Mi}}
          b: {}
          c: {guarantee: {cpu: 5, memory: 5Mi}}
          d: {weight: 0.5, guarantee: {cpu: 15, memory: 15Mi}}
    expect:
      queues:
        root.a: {share: {cpu: 20, memory: 20Mi}}
        root.b: {share: {cpu: 5, memory: 5Mi}}
        root.c: {share: {cpu: 5, memory: 5Mi}}
        root.d: {share: {cpu: 15, memory: 15Mi}}
  - at: 7s
    addNodes: [{name: node, resources: {memory: 40000000Mi}}]
  - at: 8s # testLargeShares
    reload: *equal
    expect:
      queues: {root.a: &large {share: {memory: 10000000Mi}}, root.b: *large, root.c: *large, root.d: *large}
