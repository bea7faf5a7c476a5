# Gauges go with the app, counters stay, and only the limits that are new to it can refuse.
config:
  root:
    queues:
      eng: {max: {cpu: 4}, queues: {web: {}, ml: {}}}
      small: {max: {cpu: 3}}
      fine: {maxContainer: {cpu: 1}}
      none: {maxRunningApps: 0}
      per-user: {users: {max: {cpu: 2}}}
      big: {}
nodes: [{name: node, resources: {cpu: 20}}]
steps:
  - at: 0s
    submit:
      - {name: job, user: ana, queue: web, tasks: &three [{count: 3, resources: {cpu: 2}}]}
      - {name: behind, user: bo, queue: web, tasks: *three}
  - {at: 1s, refused: max, move: {app: job, queue: small}}
  - {at: 2s, refused: maxContainer, move: {app: job, queue: fine}}
  - {at: 3s, refused: maxRunningApps, move: {app: job, queue: none}}
  - {at: 4s, refused: users.max, move: {app: job, queue: per-user}}
  - {at: 5s, refused: parent, move: {app: job, queue: eng}}
  - at: 6s
    move: {app: job, queue: ml}
    expect:
      queues:
        root.eng.ml: {allocated: {cpu: 4}, pending: {cpu: 2}, appsRunning: 1, appsSubmitted: 0}
        root.eng.web: {allocated: {cpu: 0}, pending: {cpu: 6}, appsSubmitted: 2, containersAllocated: 2}
      users: {root.eng.ml/ana: {allocated: {cpu: 4}}, root.eng.web/ana: {allocated: {cpu: 0}}}
  - {at: 7s, move: {app: job, queue: big}, expect: {apps: {job: {running: 3}, behind: {running: 2}}}}
