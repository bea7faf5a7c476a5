# A queue and its child both move under a new parent, which counts the child's app once.
config: {root: {queues: {p: {queues: {c: {}, k: {}}}}}}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: j, queue: c, tasks: [{resources: {cpu: 1}}]}]}
  - at: 1s
    reload: {root: {queues: {g: {queues: {p: {formerly: root.p, queues: {k: {}}}, c: {formerly: root.p.c}}}}}}
    expect: {queues: {root: {appsSubmitted: 1}, root.g: {appsSubmitted: 1, containersAllocated: 1}}, users: {root.g/anon: {appsSubmitted: 1}}}
