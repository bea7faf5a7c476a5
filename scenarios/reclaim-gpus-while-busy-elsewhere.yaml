# b has its half of the cpu on other nodes, and still gets its half of the GPU nodes.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: g, count: 2, resources: {cpu: 8, gpu: 4}}, {name: c, count: 2, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: e, queue: b, tasks: [{count: 16, resources: {cpu: 1}}]}, {name: h, queue: a, tasks: [{count: 8, resources: {cpu: 2, gpu: 1}}]}]}
  - {at: 1s, submit: [{name: c, queue: b, tasks: [{count: 8, resources: {cpu: 2, gpu: 1}}]}]}
  - {at: 1h, expect: {apps: {c: {running: 4}}}}
