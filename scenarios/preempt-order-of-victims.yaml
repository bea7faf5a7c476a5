# Each queue is entitled to 4, and c claims 2. Both come from a, which is furthest over: first its
# lowest priority, then its youngest.
config:
  root: {queues: {a: {}, b: {}, c: {preemption: {threshold: 50%}}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 12}}]
steps:
  - {at: 0s, submit: [{name: low, queue: a, priority: -1, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: older, queue: a, tasks: &three [{count: 3, resources: {cpu: 1}}]}]}
  - {at: 2s, submit: [{name: younger, queue: a, tasks: *three}]}
  - {at: 3s, submit: [{name: other, queue: b, priority: -9, tasks: &five [{count: 5, resources: {cpu: 1}}]}]}
  - {at: 4s, submit: [{name: owner, queue: c, tasks: *five}]}
  - {at: 1h, expect: {apps: {low: {preempted: 1}, younger: {preempted: 1}, older: {preempted: 0}, other: {preempted: 0}}}}
