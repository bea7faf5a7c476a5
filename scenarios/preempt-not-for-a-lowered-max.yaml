# A lowered max kills nothing, even when a sibling then asks for its part of it.
config:
  root: {queues: {p: {max: {cpu: 16}, queues: {x: {guarantee: 50%}, y: {guarantee: 50%}}}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 4, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: x, tasks: [{count: 16, resources: {cpu: 1}}]}]}
  - at: 1s
    reload:
      root: {queues: {p: {max: {cpu: 4}, queues: {x: {guarantee: 50%}, y: {guarantee: 50%}}}}}
      preemption: {enabled: true, after: 30s, grace: 15s}
  - {at: 2s, submit: [{name: one, queue: y, tasks: [{count: 1, resources: {cpu: 1}}]}]}
  - {at: 5m, expect: {apps: {hog: {preempted: 0}}}}
