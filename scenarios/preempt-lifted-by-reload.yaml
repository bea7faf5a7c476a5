# A reload entitles the victim to all that it holds. The claimant is still owed its part, and takes it from c.
config:
  root: {queues: {a: {guarantee: 20%}, b: {guarantee: 40%}, c: {guarantee: 40%}}}
  preemption: {enabled: true, after: 1s, grace: 60s}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: a, queue: a, tasks: [{count: 6, resources: {cpu: 1}}]}, {name: c, queue: c, tasks: [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: b, queue: b, tasks: [{count: 2, resources: {cpu: 1}}]}]}
  - {at: 10s, expect: {apps: {a: {marked: 2}, c: {marked: 0}}}}
  - at: 20s
    reload:
      root: {queues: {a: {guarantee: 60%}, b: {guarantee: 20%}, c: {guarantee: 20%}}}
      preemption: {enabled: true, after: 1s, grace: 60s}
  - {at: 1h, expect: {apps: {a: {running: 6, preempted: 0}, b: {running: 2}, c: {running: 2, preempted: 2}}}}
