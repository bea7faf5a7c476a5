# Hadoop's TestQueueState.testQueueStateTransit.
# Differs: YARN calls a stopped queue DRAINING while it has apps. Here it is stopped from the start,
# and draining means removed from the file.
config:
  root: {queues: {q1: {queues: {q2: {}, q3: {}}}}}
nodes: [{name: node, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: job, queue: q2, tasks: &one [{resources: {cpu: 1}, duration: 1m}]}]}
  - at: 1s
    reload: {root: {queues: {q1: {queues: {q2: {state: stopped}, q3: {}}}}}}
    expect: {queues: {root.q1: {state: running}, root.q1.q2: {state: stopped, appsRunning: 1}, root.q1.q3: {state: running}}}
  - {at: 2s, submit: [{name: late, queue: q2, tasks: *one}], refused: stopped}
  - at: 3s
    reload: {root: {queues: {q1: {state: stopped, queues: {q2: {}, q3: {}}}}}}
    expect: {queues: &stopped {root.q1: {state: stopped}, root.q1.q2: {state: stopped}, root.q1.q3: {state: stopped}}}
  - at: 4s
    reload: {root: {queues: {q1: {state: stopped, queues: {q2: {}, q3: {state: running}}}}}}
    refused: parent is stopped
  - {at: 1m, expect: {apps: {job: {state: succeeded}}, queues: *stopped}}
