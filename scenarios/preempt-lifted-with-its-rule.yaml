# A reload that turns byPriority off during the grace lifts the mark that was made under it.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%, preemption: {byPriority: true}}}}
  preemption: {enabled: true}
nodes: [{name: n, resources: {cpu: 1}}]
steps:
  - {at: 0s, submit: [{name: low, queue: b, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: high, priority: 9, queue: b, tasks: [{resources: {cpu: 1}}]}]}
  - at: 35s
    reload: {root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}, preemption: {enabled: true}}
  - {at: 2m, expect: {apps: {low: {preempted: 0}}}}
