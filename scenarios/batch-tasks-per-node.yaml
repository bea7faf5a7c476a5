# tasksPerNode holds for placement and for preemption, and other work may use the room that it leaves.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: n, count: 2, resources: {cpu: 8}}]
steps:
  - at: 0s
    submit:
      - {name: sweep, queue: a, tasks: [{count: 5, tasksPerNode: 2, resources: {cpu: 1}, duration: 1m}]}
      - {name: wide, queue: a, gang: true, tasks: [{count: 3, tasksPerNode: 1, resources: {cpu: 1}}]}
      - {name: filler, queue: b, tasks: [{count: 4, resources: {cpu: 1}, duration: 1m}]}
    expect:
      apps:
        sweep: {nodes: {n-1: 2, n-2: 2}, reason: tasks-per-node}
        wide: {reason: never-fits, message: at most 1 on each}
        filler: {running: 4}
  - {at: 1m, expect: {apps: {sweep: {running: 1, succeeded: 4}}}}
  - {at: 2m, submit: [{name: hog, queue: b, tasks: [{count: 16, resources: {cpu: 1}}]}]}
  - {at: 3m, submit: [{name: ranks, queue: a, gang: true, tasks: [{count: 4, tasksPerNode: 2, resources: {cpu: 1}}]}]}
  - {at: 4m, expect: {apps: {ranks: {nodes: {n-1: 2, n-2: 2}}, hog: {preempted: 4}}}}
  - {at: 4m, kill: hog}
  - {at: 4m, addNodes: [{name: m, count: 300, resources: {cpu: 2}}], expect: {apps: {wide: {running: 3}}}}
  - {at: 4m, submit: [{name: all, queue: a, gang: true, tasks: [{count: 299, tasksPerNode: 1, resources: {cpu: 1}}]}], expect: {apps: {all: {running: 299}}}}
