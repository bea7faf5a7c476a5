# A leaf at its max still shares what it has among its apps.
config:
  root: {queues: {f: {policy: fair, max: 50%}, p: {max: 50%, preemption: {byPriority: true}}}}
  preemption: {enabled: true}
nodes: [{name: n, count: 2, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: f1, queue: f, tasks: &t [{count: 50, resources: {cpu: 1}}]}, {name: low, queue: p, tasks: *t}]}
  - {at: 1s, submit: [{name: f2, queue: f, tasks: *t}, {name: urgent, priority: 9, queue: p, tasks: *t}]}
  - {at: 1h, expect: {apps: {f2: {running: 4}, urgent: {running: 8}}}}
