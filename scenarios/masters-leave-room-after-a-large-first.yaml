# a's first master may pass its limit. b's is within its own, but would leave workers nothing.
config:
  root: {queues: {a: {guarantee: 10%}, b: {guarantee: 90%}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, resources: {cpu: 12}}]
steps:
  - {at: 0s, submit: [{name: d1, queue: a, user: anon, master: {resources: {cpu: 7}}}]}
  - {at: 1s, submit: [{name: e, queue: b, user: anon, master: {resources: {cpu: 5}}}]}
  - {at: 1h, expect: {queues: {root: {allocated: {cpu: 7}}}}}
