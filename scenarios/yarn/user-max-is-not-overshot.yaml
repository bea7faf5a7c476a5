# Hadoop's TestLeafQueue. The share is 8.5% of 16Gi, so 1x is 1.36Gi and 2x is 2.72Gi.
# Differs: YARN's limit does not look at the size of the ask, and u0 ends with two containers in every
# round. Here u0's first container passes the limit, and no second one does.
config:
  root: {queues: {a: {guarantee: 8.5%, users: {minShare: 50%, max: 2x}}, rest: {}}}
nodes: [{name: node, count: 2, resources: {memory: 8Gi}}]
x-tasks:
  - &large [{count: 2, resources: {memory: 3Gi}, duration: 10s}]
  - &small [{count: 2, resources: {memory: 1Gi}, duration: 10s}]
steps:
  - at: 0s # testUserLimits
    submit: [{name: large1, user: u0, queue: a, tasks: *large}, {name: small1, user: u1, queue: a, tasks: *small}]
    expect: {apps: {large1: &stopped {running: 1, reason: user-max}, small1: {running: 2}}}

  - at: 1m # testDecimalUserLimits: nothing is rounded, so a tenth of a percent changes nothing.
    reload:
      root: {queues: {a: {guarantee: 8.5%, users: {minShare: 50.1%, max: 2x}}, rest: {}}}
  - at: 1m
    submit: [{name: large2, user: u0, queue: a, tasks: *large}, {name: small2, user: u1, queue: a, tasks: *small}]
    expect: {apps: {large2: *stopped, small2: {running: 2}}}

  - at: 2m # testUserSpecificUserLimits: at any weight, two of 4Gi are too many.
    reload:
      root: {queues: {a: {guarantee: 8.5%, users: {minShare: 50%, max: 2x, weights: {u0: 1.5}}}, rest: {}}}
  - at: 2m
    submit:
      - {name: large3, user: u0, queue: a, tasks: [{count: 3, resources: {memory: 4Gi}, duration: 10s}]}
      - {name: small3, user: u1, queue: a, tasks: *small}
    expect: {apps: {large3: *stopped, small3: {running: 2}}}

  - at: 3m # testDisabledUserLimitFactor: 3Gi and 1Gi as in YARN, until the limit is taken away.
    reload:
      root: {queues: {a: {guarantee: 8.5%, users: {minShare: 50%, max: 1x}}, rest: {}}}
  - at: 3m
    submit: [{name: large4, user: u0, queue: a, tasks: *large}, {name: small4, user: u1, queue: a, tasks: *small}]
    expect: {apps: {large4: *stopped, small4: *stopped}}
  - at: 3m1s
    reload:
      root: {queues: {a: {guarantee: 8.5%, users: {minShare: 50%}}, rest: {}}}
    expect: {apps: {large4: {running: 2}, small4: {running: 2}}}
