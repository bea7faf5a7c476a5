config:
  root: {}
nodes: [{name: node, count: 2, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: job, tasks: [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1m, drain: {node: node-1, deadline: 1m}}
  - {at: 90s, undrain: node-1}
  - {at: 3m, drain: {node: node-1, deadline: 1m}, expect: {queues: {root: {containersReleased: 0}}}}
  - {at: 3m59s, expect: {apps: {job: {running: 4}}}}
  - at: 4m
    expect:
      apps: {job: {nodes: {node-2: 2}, pending: 2, failed: 0, preempted: 0, reason: nodes-unavailable}}
      queues: {root: {share: {cpu: 2}}}
  - {at: 5m, undrain: node-1, expect: {apps: {job: {running: 4}}}}
