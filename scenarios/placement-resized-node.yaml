# A node that comes back smaller keeps its tasks, and takes no more until it is under its new size.
config:
  root: {}
nodes: [{name: node, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: job, tasks: [{count: 9, resources: {cpu: 1}, retries: 1}]}]}
  - at: 1s
    addNodes: [{name: node, resources: {cpu: 2}}]
    expect: {apps: {job: {running: 4}}, queues: {root: {share: {cpu: 2}, available: {cpu: 0}}}}
  - {at: 2s, fail: {app: job}, expect: {apps: {job: {running: 3}}}}
  - {at: 3s, fail: {app: job, count: 2}, expect: {apps: {job: {running: 2}}}}
  - {at: 4s, addNodes: [{name: node, resources: {cpu: 6}}], expect: {apps: {job: {running: 6}}}}
