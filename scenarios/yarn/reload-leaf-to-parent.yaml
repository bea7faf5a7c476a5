# Hadoop's TestCapacitySchedulerQueues.testConvertLeafQueueToParentQueue, and
# TestQueueManager.testReloadTurnsLeafQueueIntoParent.
config: &leaf
  root: {queues: {b1: {}}}
nodes: [{name: node, resources: {cpu: 1}}]
steps:
  # An empty leaf becomes a parent, and a leaf again, as with YARN's fair scheduler.
  # Differs: its capacity scheduler needs the leaf to be stopped first.
  - at: 0s
    reload: &parent
      root: {queues: {b1: {queues: {child: {}}}}}
    expect: {queues: {root.b1: {leaf: false, state: running}, root.b1.child: {}}}
  - {at: 1s, reload: *leaf, expect: &unsplit {queues: {root.b1: {leaf: true}, root.b1.child: null}}}
  # Differs: for a busy leaf, YARN's fair scheduler accepts the file and skips the child. Here the file
  # is refused, unless it says where the apps go.
  - {at: 2s, submit: [{name: job, queue: b1, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 3s, reload: *parent, refused: formerly, expect: *unsplit}
  - at: 4s
    reload:
      root: {queues: {b1: {queues: {child: {formerly: root.b1}}}}}
    expect: {apps: {job: {queue: root.b1.child, running: 1}}}
