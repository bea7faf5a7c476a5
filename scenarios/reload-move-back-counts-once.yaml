# A queue that moves away and back adds to its old parent only what it counted meanwhile.
config: {root: {queues: {a: {queues: {x: {}, k: {}}}, b: {queues: {l: {}}}}}}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: j, queue: x, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 1s, reload: {root: {queues: {a: {queues: {k: {}}}, b: {queues: {l: {}, x: {formerly: root.a.x}}}}}}}
  - {at: 2s, reload: {root: {queues: {a: {queues: {k: {}, x: {formerly: root.b.x}}}, b: {queues: {l: {}}}}}}, expect: {queues: {root: {appsSubmitted: 1}, root.a: {appsSubmitted: 1, containersAllocated: 1}}}}
