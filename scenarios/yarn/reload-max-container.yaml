# Hadoop's TestCapacitySchedulerQueues, on a queue's maximum allocation.
config:
  root: {queues: {a1: {maxContainer: &small {cpu: 2, memory: 4Gi}}}}
  allocation: &allocation {max: {cpu: 4, memory: 8Gi}}
nodes: [{name: node, resources: {cpu: 16, memory: 32Gi}}]
steps:
  # testRefreshQueuesMaxAllocationRefreshLarger: raising it is accepted, as in YARN.
  - {at: 0s, submit: [{name: early, queue: a1, tasks: &medium [{resources: {cpu: 3, memory: 6Gi}}]}], refused: maxContainer}
  - at: 1s
    reload: {root: {queues: {a1: {maxContainer: {cpu: 3, memory: 6Gi}}}}, allocation: *allocation}
  - {at: 2s, submit: [{name: medium, queue: a1, tasks: *medium}], expect: {apps: {medium: {running: 1}}}}
  # testRefreshQueuesMaxAllocationRefresh. Differs: YARN refuses to lower it. Here that binds new asks.
  - at: 3s
    reload: {root: {queues: {a1: {maxContainer: *small}}}, allocation: *allocation}
    expect: {apps: {medium: {running: 1}}}
  - {at: 4s, submit: [{name: late, queue: a1, tasks: *medium}], refused: maxContainer}
  # testRefreshQueuesMaxAllocationPerQueueLarge. Differs: YARN refuses one above the cluster's. Here
  # both apply.
  - at: 5s
    reload: {root: {queues: {a1: {maxContainer: {cpu: 5, memory: 10Gi}}}}, allocation: *allocation}
  - {at: 6s, submit: [{name: tall, queue: a1, tasks: [{resources: {memory: 10Gi}}]}], refused: allocation.max}
  - {at: 7s, submit: [{name: wide, queue: a1, tasks: [{resources: {cpu: 5}}]}], refused: allocation.max}
