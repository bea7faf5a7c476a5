config:
  root: {}
nodes: [{name: node, count: 3, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: gang, gang: true, tasks: [{count: 3, resources: {cpu: 2}, retries: 1}]}]}
  - at: 1s
    loseNode: node-2
    expect: {apps: {gang: {running: 0, pending: 3, failed: 0, reason: never-fits}}, queues: {root: {allocated: {cpu: 0}}}}
  - {at: 2s, addNodes: [{name: spare, resources: {cpu: 2}}], expect: {apps: {gang: {running: 3}}}}
  - {at: 3s, fail: {app: gang}, expect: {apps: {gang: {running: 3, failed: 0}}, queues: {root: {containersAllocated: 9}}}}
  - {at: 4s, fail: {app: gang}, expect: {apps: {gang: {state: failed, running: 0}}, queues: {root: {allocated: {cpu: 0}}}}}
