# Hadoop's TestQueueMetrics.testDefaultSingleQueueMetrics and testTwoLevelWithUserMetrics: the leaf,
# the root and the user in each have the same totals. The counts are YARN's. Its test sets the metrics
# by hand, and grants 2 GB for asks of 3, so the amounts after the first step are not.
config:
  root: {queues: {leaf: {}}}
nodes: []
steps:
  - at: 0s
    submit:
      - name: job
        user: alice
        queue: leaf
        tasks:
          - {resources: &size {cpu: 3, memory: 3Gi}, duration: 10s}
          - {count: 4, resources: *size, duration: 1m}
    expect:
      queues:
        root.leaf: &asked
          {appsSubmitted: 1, appsPending: 1, appsRunning: 0, pending: {cpu: 15, memory: 15Gi}, pendingContainers: 5, allocated: {}}
        root: *asked
      users: {root.leaf/alice: *asked, root/alice: *asked}
  - at: 1s
    addNodes: [{name: node, resources: &three {cpu: 9, memory: 9Gi}}]
    expect:
      queues:
        root.leaf: &granted
          appsPending: 0
          appsRunning: 1
          pending: &two {cpu: 6, memory: 6Gi}
          pendingContainers: 2
          allocated: *three
          allocatedContainers: 3
          containersAllocated: 3
          containersReleased: 0
        root: *granted
      users: {root.leaf/alice: *granted, root/alice: *granted}
  - {at: 2s, drain: node} # So that no waiting task takes the place of the one that ends.
  - at: 11s
    expect:
      queues:
        root.leaf: &released {<<: *granted, allocated: *two, allocatedContainers: 2, containersReleased: 1}
        root: *released
      users: {root.leaf/alice: *released, root/alice: *released}
  - {at: 12s, undrain: node}
  - at: 5m
    expect:
      queues:
        root.leaf: &finished
          {appsSubmitted: 1, appsRunning: 0, appsSucceeded: 1, pending: {}, allocated: {}, containersAllocated: 5, containersReleased: 5}
        root: *finished
      users: {root.leaf/alice: *finished, root/alice: *finished}
