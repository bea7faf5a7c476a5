# A gang goes whole or not at all, and does not take its room back.
config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, count: 2, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: old, queue: a, gang: true, tasks: &pair [{count: 2, resources: {cpu: 2}}]}]}
  - {at: 1s, submit: [{name: young, queue: a, gang: true, tasks: *pair}]}
  # Queue a is entitled to 5, and is left with 4, since b stays within its share and has no other way.
  - {at: 2s, submit: [{name: three, queue: b, tasks: [{count: 3, resources: {cpu: 1}}]}]}
  - {at: 1m, expect: {apps: {three: {running: 3}}, queues: {root.a: {entitlement: {cpu: 5}, containersPreempted: 2}}}}
  - {at: 2m, submit: [{name: one, queue: b, tasks: [{resources: {cpu: 1}}]}]}
  - at: 1h
    expect:
      apps: {old: {running: 2, preempted: 0}, young: {running: 0, pending: 2, preempted: 2}}
      queues: {root.b: {allocated: {cpu: 4}, containersPreempted: 0}}
