# Hadoop's TestCapacitySchedulerQueues.testQueuesMaxAllocationInheritance, with its numbers.
config:
  root:
    maxContainer: {memory: 4Gi}
    queues:
      a: {queues: {a1: {maxContainer: {memory: 6Gi}}, a2: {}}}
      b: {maxContainer: {memory: 5Gi}, queues: {b1: {}, b2: {maxContainer: {memory: 1Gi}}}}
  allocation: {max: {memory: 8Gi}}
nodes: [{name: node, resources: {memory: 32Gi}}]
steps:
  - at: 0s
    submit:
      - {name: a1, queue: a1, tasks: [{resources: {memory: 6144Mi}}]}
      - {name: a2, queue: a2, tasks: [{resources: {memory: 4096Mi}}]}
      - {name: b1, queue: b1, tasks: [{resources: {memory: 5120Mi}}]}
      - {name: b2, queue: b2, tasks: [{resources: {memory: 1024Mi}}]}
    expect: {queues: {root: {appsRunning: 4}}}
  - {at: 1s, submit: [{name: a1-over, queue: a1, tasks: [{resources: {memory: 6145Mi}}]}], refused: maxContainer}
  - {at: 1s, submit: [{name: a2-over, queue: a2, tasks: [{resources: {memory: 4097Mi}}]}], refused: maxContainer}
  - {at: 1s, submit: [{name: b1-over, queue: b1, tasks: [{resources: {memory: 5121Mi}}]}], refused: maxContainer}
  - {at: 1s, submit: [{name: b2-over, queue: b2, tasks: [{resources: {memory: 1025Mi}}]}], refused: maxContainer}
