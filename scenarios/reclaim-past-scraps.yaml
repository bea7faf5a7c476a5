# Each task leaves 4 cpu that a cannot use, and that must not count as a's entitlement.
config:
  root: {queues: {a: {guarantee: 10%}, b: {guarantee: 90%}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 8, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: h, queue: a, tasks: [{count: 8, resources: {cpu: 10}}]}]}
  - {at: 1s, submit: [{name: c, queue: b, gang: true, tasks: [{count: 4, resources: {cpu: 6}}]}]}
  - {at: 24h, expect: {apps: {c: {running: 4}}}}
