# Hadoop's TestMaxRunningAppsEnforcer.testRemoveDoesNotEnableAnyApp, with its numbers.
config:
  root: {policy: fair, maxRunningApps: 2, queues: {q1: {maxRunningApps: 1}, q2: {maxRunningApps: 1}}}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: first, queue: q1, tasks: &one [{resources: {cpu: 1}}]}
      - {name: second, queue: q2, tasks: *one}
      - {name: third, queue: q2, tasks: *one}
    expect: {queues: {root.q1: {appsRunning: 1}, root.q2: &full {appsRunning: 1, appsPending: 1}}}
  - at: 1s
    kill: first
    expect: {apps: {third: {reason: running-apps-limit}}, queues: {root.q1: {appsRunning: 0}, root.q2: *full}}
