# Hadoop's TestMaxRunningAppsEnforcer.testRemoveEnablesOneByQueueOneByUser, with its numbers: the
# end of one app starts two. YARN sets the limit for u1 alone, and here it is for each user.
config:
  root: {policy: fair, users: {maxRunningApps: 1}, queues: {leaf1: {maxRunningApps: 2}, leaf2: {}}}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: first, user: u1, queue: leaf1, tasks: &one [{resources: {cpu: 1}}]}
      - {name: second, user: u2, queue: leaf1, tasks: *one}
      - {name: third, user: u3, queue: leaf1, tasks: *one}
  - at: 1s
    submit: [{name: fourth, user: u1, queue: leaf2, tasks: *one}]
    expect: {queues: {root.leaf1: {appsRunning: 2, appsPending: 1}, root.leaf2: {appsRunning: 0, appsPending: 1}}}
  - at: 2s
    kill: first
    expect: {queues: {root.leaf1: {appsRunning: 2, appsPending: 0}, root.leaf2: {appsRunning: 1, appsPending: 0}}}
