# Hadoop's TestCapacitySchedulerQueues.testRefreshQueuesWithAllChildQueuesDeleted, and the busy parent of
# TestQueueManager.testReloadTurnsLeafQueueIntoParent.
# Differs: YARN's capacity scheduler refuses to remove a queue that is not stopped, and its fair
# scheduler skips the change. Here idle children go at once, a busy one drains, and then b is a leaf.
config:
  root: {queues: {a: {}, b: {queues: {b1: {}, b2: {}, b3: {}}}}}
nodes: [{name: node, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: job, queue: b1, tasks: &one [{resources: {cpu: 1}, duration: 1m}]}]}
  - at: 1s
    reload: {root: {queues: {a: {}, b: {}}}}
    expect: {queues: {root.b.b1: {state: draining, appsRunning: 1}, root.b.b2: null, root.b.b3: null}}
  - {at: 2s, submit: [{name: early, queue: b, tasks: *one}], refused: draining}
  - at: 2m
    submit: [{name: later, queue: b, tasks: *one}]
    expect:
      apps: {job: {state: succeeded}, later: {queue: root.b, running: 1}}
      queues: {root.b: {leaf: true}, root.b.b1: null}
