# The head of a strict fair leaf loses its turn at its first grant, so only one task may be killed for it: no kill in vain.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%, policy: fair, strict: true}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: a, tasks: [{count: 8, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: first, queue: b, tasks: [{count: 4, resources: {cpu: 1}}]}, {name: wide, queue: b, tasks: [{count: 1, resources: {cpu: 6}}]}]}
  - {at: 50s, expect: {apps: {first: {running: 1}, hog: {running: 7, preempted: 1}}}}
