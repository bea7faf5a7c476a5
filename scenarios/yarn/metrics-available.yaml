# Hadoop's TestLeafQueue.testSingleQueueOneUserMetrics: 80% of 8Gi, less 1Gi. YARN rounds to 5529 MB.
config:
  root: {queues: {b: {guarantee: 80%}, rest: {}}}
nodes: [{name: node, resources: {memory: 8Gi}}]
steps:
  - at: 0s
    submit: [{name: job, queue: b, tasks: [{resources: {memory: 1Gi}}]}]
    expect: {queues: {root.b: {allocated: {memory: 1Gi}, available: {memory: 5529.6Mi}}}}
