# While some set of victims leaves the owner at its entitlement, none is taken that would leave it under.
config:
  root: {queues: {a: {guarantee: {cpu: 4}}, b: {guarantee: {cpu: 3}}}}
  preemption: {enabled: true}
nodes: [{name: n, resources: {cpu: 7}}]
steps:
  - {at: 0s, submit: [{name: three, queue: b, tasks: [{resources: {cpu: 3}}]}, {name: twos, queue: b, tasks: [{count: 2, resources: {cpu: 2}}]}]}
  - {at: 1s, submit: [{name: owner, queue: a, tasks: [{resources: {cpu: 4}}]}]}
  - {at: 1h, expect: {apps: {owner: {running: 1}, three: {preempted: 0}, twos: {preempted: 2}}}}
