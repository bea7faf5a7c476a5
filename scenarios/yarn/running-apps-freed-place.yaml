# Hadoop's TestMaxRunningAppsEnforcer.testRemoveEnablingOrderedByStartTime, under two policies.
# Differs: YARN gives a freed place to the oldest waiting app. Here the parent's policy decides, so
# fair serves the leaf that holds nothing, and fifo gives YARN's answer.
config:
  root:
    queues:
      fair: {policy: fair, maxRunningApps: 2, queues: {leaf1: {}, leaf2: {}}}
      fifo: {policy: fifo, maxRunningApps: 2, queues: {leaf1: {}, leaf2: {}}}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: fair-first, queue: fair.leaf1, tasks: &one [{resources: {cpu: 1}}]}
      - {name: fair-second, queue: fair.leaf2, tasks: *one}
      - {name: fair-older, queue: fair.leaf2, tasks: *one}
      - {name: fifo-first, queue: fifo.leaf1, tasks: *one}
      - {name: fifo-second, queue: fifo.leaf2, tasks: *one}
      - {name: fifo-older, queue: fifo.leaf2, tasks: *one}
  - at: 1s
    submit:
      - {name: fair-younger, queue: fair.leaf1, tasks: *one}
      - {name: fifo-younger, queue: fifo.leaf1, tasks: *one}
    expect:
      queues:
        root.fair.leaf1: &one-each {appsRunning: 1, appsPending: 1}
        root.fair.leaf2: *one-each
        root.fifo.leaf1: *one-each
        root.fifo.leaf2: *one-each
  - at: 2s
    kill: fair-first
    expect: {apps: {fair-younger: {state: running}, fair-older: {reason: running-apps-limit}}}
  - at: 3s
    kill: fifo-first
    expect: {apps: {fifo-older: {state: running}, fifo-younger: {reason: running-apps-limit}}}
