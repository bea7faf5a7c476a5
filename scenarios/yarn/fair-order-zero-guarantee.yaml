# Hadoop's TestDominantResourceFairnessPolicy.testOneIsNeedy, with its minimum of no memory spelled
# out: x is under its guarantee of cpu, which is its dominant resource. There is room for one more
# task, and y asks first.
config:
  root: {policy: fair, queues: {x: {guarantee: {cpu: 6, memory: 0Mi}}, y: {}}}
nodes: [{name: node, resources: {cpu: 9, memory: 8000Mi}}]
steps:
  - at: 0s
    submit:
      - {name: y1, queue: y, tasks: [{resources: {cpu: 3, memory: 4000Mi}}]}
      - {name: x1, queue: x, tasks: [{resources: {cpu: 5, memory: 2000Mi}}]}
  - at: 1s
    submit:
      - {name: y-more, queue: y, tasks: &more [{resources: {memory: 2000Mi}}]}
      - {name: x-more, queue: x, tasks: *more}
    expect: {apps: {x-more: {running: 1}, y-more: {running: 0}}}
