# Only two tasks may be taken. The gang fits if both are on one node.
config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true}
nodes: [{name: n, count: 2, resources: {cpu: 12}}]
steps:
  - {at: 0s, submit: [{name: borrower, queue: a, tasks: [{count: 4, resources: {cpu: 6}}]}]}
  - {at: 1s, submit: [{name: gang, queue: b, gang: true, tasks: [{count: 3, resources: {cpu: 4}}]}]}
  - {at: 47s, expect: {apps: {gang: {running: 3}, borrower: {preempted: 2}}}}
