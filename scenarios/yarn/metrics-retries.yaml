# Hadoop's TestQueueMetrics.testQueueAppMetricsForMultipleFailures: an app is submitted once and fails
# once, however often it is tried.
# Differs: YARN retries the app, which is pending again each time. Here a task is retried, and its app
# stays running.
config: {root: {}}
nodes: [{name: node, resources: {cpu: 1}}]
steps:
  - at: 0s
    submit: [{name: job, tasks: [{resources: {cpu: 1}, retries: 2}]}]
    expect: &running {queues: {root: {appsSubmitted: 1, appsPending: 0, appsRunning: 1, appsFailed: 0}}}
  - {at: 1s, fail: {app: job}, expect: *running}
  - {at: 2s, fail: {app: job}, expect: *running}
  - at: 3s
    fail: {app: job}
    expect: {queues: {root: {appsSubmitted: 1, appsPending: 0, appsRunning: 0, appsFailed: 1, containersAllocated: 3}}}
