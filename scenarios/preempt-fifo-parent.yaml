# Under a fifo parent, entitlement goes by priority and then age, so nothing is ever taken back.
config:
  root: {policy: fifo, queues: {a: {}, b: {}, c: {}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: old, queue: a, tasks: &six [{count: 6, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: young, queue: b, tasks: *six}]}
  - {at: 1m, expect: {apps: {old: {running: 6, preempted: 0}, young: {running: 2}}}}
  - {at: 2m, submit: [{name: urgent, queue: c, priority: 5, tasks: [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1h, expect: {apps: {urgent: {running: 4}, old: {running: 4, preempted: 2}, young: {running: 0, preempted: 2}}}}
