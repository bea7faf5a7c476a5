# After one of two equal queues has had the cluster alone for days, the other gets twice as much. In time they are level.
config:
  root: {policy: fair, history: {halfLife: 2d}, queues: {early: {}, late: {}}}
nodes: [{name: node, count: 3, resources: {cpu: 10, memory: 40Gi}}]
steps:
  - at: 0s
    submit: [{name: sweep, queue: early, tasks: &work [{count: 20000, duration: 4h, resources: {cpu: 1, memory: 1Gi}}]}]
  - at: 95h
    submit: [{name: train, queue: late, tasks: *work}]
    expect:
      queues:
        root.early: {history: {used: 1, part: 0.5, factor: 0.5}, entitlement: {cpu: 10}, share: {cpu: 15}}
        root.late: {history: {factor: 1}, entitlement: {cpu: 20}, share: {cpu: 15}}
  - at: 97h
    expect: {apps: {sweep: {running: 10}, train: {running: 20}}}
  - at: 98h
    reload:
      root: {policy: fair, history: {halfLife: 2d}, queues: {first: {formerly: early}, late: {}}}
  - at: 101h
    expect: {apps: {sweep: {running: 10}, train: {running: 20}}}
  - at: 481h
    expect:
      apps: {sweep: {running: 15, preempted: 0}, train: {running: 15}}
