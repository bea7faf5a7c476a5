# With history, a leaf is shared among its users, however many jobs each has. One who has just had it alone comes later.
config:
  root: {policy: fair, history: {halfLife: 7d}}
  metrics: {userIdle: 1h}
nodes: [{name: node, count: 3, resources: {cpu: 10, memory: 40Gi}}]
x-task: &task {resources: {cpu: 1, memory: 1Gi}, duration: 1h}
steps:
  - at: 0s
    submit: [{name: first, user: ann, tasks: [{<<: *task, count: 30}]}]
  # Her record has expired, and her history has not.
  - at: 5h
    expect: {users: {root.default/ann: null}}
  - at: 5h
    submit:
      - {name: a1, user: ann, tasks: &work [{<<: *task, count: 1000}]}
      - {name: a2, user: ann, tasks: *work}
      - {name: a3, user: ann, tasks: *work}
      - {name: a4, user: ann, tasks: *work}
      - {name: a5, user: ann, tasks: *work}
      - {name: b1, user: bob, tasks: *work}
    expect:
      users: {root.default/ann: {allocatedContainers: 10, history: {factor: 0.5}}, root.default/bob: {allocatedContainers: 20}}
      apps: {a1: {running: 2}, a5: {running: 2}}
  - at: 50h
    expect:
      users: {root.default/ann: {allocatedContainers: 15}, root.default/bob: {allocatedContainers: 15}}
