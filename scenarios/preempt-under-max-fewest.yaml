# Room under a max is made with the fewest containers: one 4-cpu task, not four of 1 cpu.
config:
  root: {queues: {p: {max: {cpu: 8}, queues: {x: {guarantee: 50%}, y: {guarantee: 50%}}}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 4, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: big, queue: x, tasks: [{count: 1, resources: {cpu: 4}}]}]}
  - {at: 1s, submit: [{name: small, queue: x, tasks: [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 4s, submit: [{name: one, queue: y, tasks: [{count: 1, resources: {cpu: 4}}]}]}
  - {at: 5m, expect: {apps: {one: {running: 1}, small: {preempted: 0}, big: {preempted: 1}}}}
