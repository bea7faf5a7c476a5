# Under a capacity parent, a queue takes back its share, and not its part of what is spare.
config:
  root: {queues: {a: {guarantee: 20%}, b: {guarantee: 20%}, idle: {guarantee: 60%}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: a, tasks: &ten [{count: 10, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: owner, queue: b, tasks: *ten}]}
  - {at: 1h, expect: {apps: {hog: {preempted: 2}, owner: {running: 2}}, queues: {root.b: {entitlement: {cpu: 5}}}}}
