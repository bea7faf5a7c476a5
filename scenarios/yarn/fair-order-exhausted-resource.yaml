# Hadoop's TestDominantResourceFairnessPolicy.testDifferentDominantResource: x has 1/2 of the memory,
# and y 5/8 of the cpu, of which none is idle. There is room for one more task, and y asks first.
config:
  root: {policy: fair, queues: {x: {}, y: {}}}
nodes: [{name: node, resources: {cpu: 8, memory: 8000Mi}}]
steps:
  - at: 0s
    submit:
      - {name: y1, queue: y, tasks: [{resources: {cpu: 5, memory: 2000Mi}}]}
      - {name: x1, queue: x, tasks: [{resources: {cpu: 3, memory: 4000Mi}}]}
  - at: 1s
    submit:
      - {name: y-more, queue: y, tasks: &more [{resources: {memory: 2000Mi}}]}
      - {name: x-more, queue: x, tasks: *more}
    expect: {apps: {x-more: {running: 1}, y-more: {running: 0}}}
