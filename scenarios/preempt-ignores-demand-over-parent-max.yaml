# A task that is larger than its parent's max can never start, so it earns that parent no entitlement.
config:
  root: {policy: fifo, queues: {p: {max: {cpu: 6}, queues: {x: {}}}, a: {}, b: {}}}
  preemption: {enabled: true}
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: never, priority: 9, queue: x, tasks: [{resources: {cpu: 8}}]}, {name: hog, queue: b, tasks: [{count: 8, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: urgent, priority: 5, queue: a, tasks: [{count: 8, resources: {cpu: 1}}]}]}
  - {at: 10m, expect: {queues: {root.p: {entitlement: {cpu: 0}}}, apps: {urgent: {running: 8}}}}
