# The two nodes that b's share allows hold its gang only as 4 + 3 + 3 on each.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 4, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: h, queue: a, tasks: [{count: 4, resources: {cpu: 10}}]}]}
  - {at: 1s, submit: [{name: c, queue: b, gang: true, tasks: [{count: 2, resources: {cpu: 4}}, {count: 4, resources: {cpu: 3}}]}]}
  - {at: 24h, expect: {apps: {c: {running: 6}, h: {preempted: 2}}}}
