# Hadoop's TestFairScheduler.testSchedulerRootQueueMetrics.
# Differs: YARN reserves the full node, and reports 1024 MB reserved even after a second node has come.
# Here the end of one container would make room, so nothing is held, and the new node is used at once.
config:
  root: {policy: fair, queues: {queue1: {}, queue2: {}}}
nodes: [{name: old, resources: &size {memory: 1Gi}}]
steps:
  - {at: 0s, submit: [{name: first, queue: queue1, tasks: &one [{resources: *size}]}]}
  - {at: 1s, submit: [{name: second, queue: queue2, tasks: *one}]}
  - at: 5m
    expect: {apps: {second: {reason: no-room}}, queues: {root: {pending: *size, held: {}}}}
  - at: 6m
    addNodes: [{name: new, resources: *size}]
    expect: {apps: {second: {nodes: {new: 1}}}, queues: {root: {pending: {}, held: {}}}}
