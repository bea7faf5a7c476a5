# Hadoop's TestQueueState.testQueueState, with its answers.
config:
  root: {queues: {q1: {queues: {q2: {}}}}}
nodes: [{name: node, resources: {cpu: 1}}]
steps:
  - {at: 0s, expect: {queues: {root.q1: {state: running}, root.q1.q2: {state: running}}}}
  - at: 1s
    reload: {root: {queues: {q1: {state: stopped, queues: {q2: {}}}}}}
    expect: {queues: {root.q1: {state: stopped}, root.q1.q2: {state: stopped}}}
  - at: 2s
    reload: {root: {queues: {q1: {state: running, queues: {q2: {state: stopped}}}}}}
    expect: &child-only {queues: {root.q1: {state: running}, root.q1.q2: {state: stopped}}}
  - at: 3s
    reload: {root: {queues: {q1: {state: stopped, queues: {q2: {state: running}}}}}}
    refused: parent is stopped
    expect: *child-only
