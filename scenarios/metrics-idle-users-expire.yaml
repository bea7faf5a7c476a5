# Gauges fall to 0 with the last app. The user's record goes later, and the queue's counters stay.
config:
  root: {}
  metrics: {userIdle: 10m}
nodes: [{name: node, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: a, user: ana, tasks: &one [{resources: {cpu: 1}, duration: 1m}]}, {name: b, user: bo, tasks: *one}]}
  - {at: 1m, expect: {queues: {root.default: {allocated: {cpu: 0}, appsRunning: 0, entitlement: {cpu: 0}, available: {cpu: 4}}}}}
  - {at: 5m, submit: [{name: again, user: bo, tasks: *one}]}
  - {at: 10m59s, expect: {users: {root.default/ana: {appsSucceeded: 1, allocated: {cpu: 0}}}}}
  - at: 11m
    expect:
      users: {root.default/ana: null, root/ana: null, root.default/bo: {appsSucceeded: 2}}
      queues: {root.default: {appsSucceeded: 3}}
