# Hadoop's TestFairSchedulerFairShare. YARN's steady share is the share, and its instantaneous share
# is the entitlement. The numbers are YARN's, except where a step says that it differs.
config:
  root:
    policy: fair
    queues:
      default: {}
      a: {weight: 8, queues: {a1: {}, a2: {}, a3: {}, a4: {}}}
      b: {queues: {b1: {}, b2: {}}}
nodes: [{name: node, resources: {cpu: 10, memory: 16Gi}}]
steps:
  # testFairShareNoAppsRunning: 20% for each leaf of a, and 5% for each of b.
  # Differs: YARN rounds b's half a core up to a whole one for each leaf.
  - at: 0s
    expect:
      queues:
        root.a.a1: &fifth {share: {cpu: 2, memory: 3.2Gi}, entitlement: {}}
        root.a.a4: *fifth
        root.b.b1: &twentieth {share: {cpu: 0.5, memory: 0.8Gi}, entitlement: {}}
        root.b.b2: *twentieth
  # testFairShareOneAppRunning. Differs: YARN gives a1 the whole cluster, however little it asks for.
  - at: 1s
    submit: [{name: small, queue: a1, tasks: [{resources: {memory: 2Gi}, duration: 1s}]}]
    expect: {queues: {root.a.a1: {entitlement: {memory: 2Gi}}, root.a.a2: {entitlement: {}}}}
  - at: 10s
    submit: [{name: one, queue: a1, tasks: &many [{count: 100, resources: {cpu: 1, memory: 1Gi}}]}]
    expect: {queues: {root.a.a1: &all {entitlement: {memory: 16Gi}}, root.a.a2: {entitlement: {}}}}
  - at: 11s
    submit: [{name: two, queue: a2, tasks: *many}]
    expect: {queues: {root.a.a1: &half {entitlement: {memory: 8Gi}}, root.a.a2: *half}}
  # testFairShareMultipleActiveQueuesUnderSameParent. YARN rounds each third up, to 5462 MB.
  - at: 12s
    submit: [{name: three, queue: a3, tasks: *many}]
    expect: {queues: {root.a.a1: &third {entitlement: {memory: 5461.33Mi}}, root.a.a2: *third, root.a.a3: *third}}
  - {at: 13s, kill: three}
  # testFairShareMultipleActiveQueuesUnderDifferentParent, and its DRF form: 40%, 40% and 10%.
  - at: 14s
    submit: [{name: cousin, queue: b1, tasks: *many}, {name: uncle, queue: default, tasks: *many}]
    expect:
      queues:
        root.a.a1: &forty {entitlement: {cpu: 4, memory: 6.4Gi}, share: {cpu: 2, memory: 3.2Gi}}
        root.a.a2: *forty
        root.b.b1: {entitlement: {cpu: 1, memory: 1.6Gi}, share: {cpu: 0.5, memory: 0.8Gi}}
  - {at: 15s, kill: cousin}
  # testFairShareResetsToZeroWhenAppsComplete
  - {at: 16s, kill: uncle, expect: {queues: {root.a.a1: *half, root.a.a2: *half}}}
  - {at: 17s, kill: one, expect: {queues: {root.a.a1: {entitlement: {}}, root.a.a2: *all}}}
