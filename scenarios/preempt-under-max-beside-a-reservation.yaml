# A guarantee comes back under a max although the department has a small reservation that no victim uses.
config:
  root: {queues: {p: {max: {cpu: 8}, queues: {x: {guarantee: 50%}, y: {guarantee: 50%}}}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 4, resources: {cpu: 8}}, {name: m, resources: {memory: 1Gi}}]
steps:
  - {at: 0s, reserve: {node: m, resources: {memory: 1Gi}, from: [], to: [root.p]}}
  - {at: 0s, submit: [{name: hog, queue: x, tasks: [{count: 8, resources: {cpu: 1}}]}]}
  - {at: 4s, submit: [{name: one, queue: y, tasks: [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1h, expect: {apps: {one: {running: 4}}}}
