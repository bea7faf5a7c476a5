# Under a max, as on a node, victims {2,2} pass the check when the youngest (3) is a dead end, so the claimant starts.
config:
  root: {queues: {p: {max: {cpu: 7}, policy: fair, queues: {x: {weight: 3, policy: fifo}, y: {weight: 4}}}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 4, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: twos, queue: x, tasks: [{count: 2, resources: {cpu: 2}}]}]}
  - {at: 1s, submit: [{name: three, queue: x, tasks: [{count: 1, resources: {cpu: 3}}]}]}
  - {at: 4s, submit: [{name: one, queue: y, tasks: [{count: 1, resources: {cpu: 4}}]}]}
  - {at: 1h, expect: {apps: {one: {running: 1}, twos: {preempted: 2}}}}
