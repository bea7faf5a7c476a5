# A higher priority makes room under its leaf's max, though the nodes have room to spare.
config: {root: {queues: {f: {max: {cpu: 2}, preemption: {byPriority: true}}}}, preemption: {enabled: true}}
nodes: [{name: n, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: x, queue: f, tasks: [{count: 2, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: y, queue: f, priority: 9, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 1h, expect: {apps: {y: {running: 1}}}}
