# History takes nothing from a guarantee, and lets nobody past a max. Turned off, it stops counting at once.
config:
  root: {policy: fair, history: {halfLife: 7d}, queues: &queues {promised: {guarantee: 45%}, capped: {max: 20%}, other: {}}}
nodes: [{name: node, count: 10, resources: {cpu: 10, memory: 40Gi}}]
steps:
  - at: 0s
    submit: [{name: heavy, queue: promised, tasks: &work [{count: 5000, duration: 24h, resources: {cpu: 1, memory: 1Gi}}]}]
  - at: 47h
    submit: [{name: small, queue: capped, tasks: *work}, {name: rest, queue: other, tasks: *work}]
  - at: 49h
    expect:
      apps: {heavy: {running: 45}, small: {running: 20}, rest: {running: 35}}
      queues: {root.promised: {entitlement: {cpu: 45}}}
  - at: 50h
    reload: {root: {policy: fair, queues: *queues}}
    expect: {queues: {root.promised: {history: null}}}
