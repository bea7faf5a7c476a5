# A guarantee comes back from a sibling that has filled their parent's max.
config:
  root: {queues: {eng: {guarantee: 50%, max: 50%, queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}, ops: {guarantee: 50%}}}
  preemption: {enabled: true}
nodes: [{name: n, count: 2, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: a, tasks: &t [{count: 50, resources: {cpu: 1}}]}, {name: o, queue: ops, tasks: *t}]}
  - {at: 1s, submit: [{name: owner, queue: b, tasks: *t}], expect: {queues: {root.eng.b: {entitlement: {cpu: 4}}, root.eng.a: {entitlement: {cpu: 4}}}}}
  - {at: 1h, expect: {apps: {owner: {running: 4, reason: queue-max}, hog: {running: 4}}}}
