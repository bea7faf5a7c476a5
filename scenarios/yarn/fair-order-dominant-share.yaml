# Hadoop's TestDominantResourceFairnessPolicy, with its answers. In each round both queues hold
# something, and then both ask for room that only one can have. The loser asks first, so that age
# cannot explain the result.
config:
  root: {policy: fair, queues: {x: {}, y: {}}}
nodes: [{name: node, resources: {cpu: 9, memory: 8000Mi}}]
x-outcomes: [&served {running: 1}, &waits {running: 0, reason: no-room}]
steps:
  # testDifferentDominantResource, with a ninth core so that neither resource is used up: x has 1/2
  # of the memory, and y 5/9 of the cpu.
  - at: 0s
    submit:
      - {name: y1, queue: y, tasks: [{resources: {cpu: 5, memory: 2000Mi}, duration: 10s}]}
      - {name: x1, queue: x, tasks: [{resources: {cpu: 3, memory: 4000Mi}, duration: 10s}]}
  - at: 1s
    submit:
      - {name: y1-more, queue: y, tasks: &memory [{resources: {memory: 2000Mi}, duration: 10s}]}
      - {name: x1-more, queue: x, tasks: *memory}
    expect: {apps: {x1-more: *served, y1-more: *waits}}

  - at: 1m
    addNodes: [{name: node, resources: {cpu: 5, memory: 4000Mi}}]
  - at: 1m # testCompareSchedulablesWithClusterResourceChanges: x has 1/2, and y 2/5.
    submit:
      - {name: x2, queue: x, tasks: &x-holds [{resources: {cpu: 1, memory: 2000Mi}, duration: 10s}]}
      - {name: y2, queue: y, tasks: &y-holds [{resources: {cpu: 2, memory: 1000Mi}, duration: 10s}]}
  - at: 1m1s
    submit:
      - {name: x2-more, queue: x, tasks: &cpu [{resources: {cpu: 2}, duration: 10s}]}
      - {name: y2-more, queue: y, tasks: *cpu}
    expect: {apps: {y2-more: *served, x2-more: *waits}}

  - at: 2m # The same holdings, but the cluster grows under them: x has 1/4, and y 1/3.
    submit: [{name: y3, queue: y, tasks: *y-holds}, {name: x3, queue: x, tasks: *x-holds}]
  - at: 2m
    addNodes: [{name: node, resources: {cpu: 6, memory: 8000Mi}}]
  - at: 2m1s
    submit: [{name: y3-more, queue: y, tasks: *cpu}, {name: x3-more, queue: x, tasks: *cpu}]
    expect: {apps: {x3-more: *served, y3-more: *waits}}
