# Tasks past maxParallel are no demand, so they preempt nothing. Killed tasks fail, and use no retry.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - at: 0s
    submit:
      - {name: sweep, queue: a, tasks: [{indexes: 10-19, maxParallel: 2, retries: 3, resources: {cpu: 1}, duration: 1m}]}
      - {name: other, queue: b, tasks: [{count: 20, resources: {cpu: 1}}]}
  - at: 30s
    expect: {apps: {sweep: {running: 2, pending: 8, reason: max-parallel}, other: {running: 6, preempted: 0}}, queues: {root.a: {pendingContainers: 0}}}
  - {at: 30s, kill: other}
  - {at: 30s, killTasks: {app: sweep, indexes: [11, 13-18]}, expect: {apps: {sweep: {running: 2, pending: 1, failed: 7}}}}
  - {at: 30s, killTasks: {app: sweep, indexes: 9}, refused: has no task 9}
  - {at: 2m, expect: {apps: {sweep: {state: failed, succeeded: 3, failed: 7, message: was killed}}}}
