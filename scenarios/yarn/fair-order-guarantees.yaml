# Hadoop's TestDominantResourceFairnessPolicy and FairSharePolicy, with their answers. In each round
# there is room for one more task, and the loser asks first.
config:
  root: {policy: fair, queues: {x: {guarantee: {cpu: 6}}, y: {}}}
nodes: [{name: node, resources: {cpu: 9, memory: 8000Mi}}]
steps:
  # testOneIsNeedy, with a ninth core so that neither resource is used up: x has the larger dominant
  # share, but is under its guarantee.
  - at: 0s
    submit:
      - {name: y1, queue: y, tasks: &y-holds [{resources: {cpu: 3, memory: 4000Mi}, duration: 10s}]}
      - {name: x1, queue: x, tasks: &x-holds [{resources: {cpu: 5, memory: 2000Mi}, duration: 10s}]}
  - at: 1s
    submit:
      - {name: y1-more, queue: y, tasks: &more [{resources: {memory: 2000Mi}, duration: 10s}]}
      - {name: x1-more, queue: x, tasks: *more}
    expect: {apps: {x1-more: {running: 1}, y1-more: {running: 0}}}

  - at: 1m # testBothAreNeedy: x has 2/3 of its guaranteed memory, and y 4/5.
    reload:
      root:
        policy: fair
        queues: {x: {guarantee: {cpu: 6, memory: 3000Mi}}, y: {guarantee: {cpu: 4, memory: 5000Mi}}}
  - at: 1m
    addNodes: [{name: node, resources: {cpu: 100, memory: 8000Mi}}]
  - at: 1m
    submit: [{name: y2, queue: y, tasks: *y-holds}, {name: x2, queue: x, tasks: *x-holds}]
  - at: 1m1s
    submit: [{name: y2-more, queue: y, tasks: *more}, {name: x2-more, queue: x, tasks: *more}]
    expect: {apps: {x2-more: {running: 1}, y2-more: {running: 0}}}

  - at: 2m # FairSharePolicy's class documentation: 50 of 100 comes before 8 of 10.
    reload:
      root: {policy: fair, queues: {x: {guarantee: {cpu: 10}}, y: {guarantee: {cpu: 100}}}}
  - at: 2m
    addNodes: [{name: node, resources: {cpu: 110}}]
  - at: 2m
    submit:
      - {name: x3, queue: x, tasks: [{resources: {cpu: 8}}]}
      - {name: y3, queue: y, tasks: [{resources: {cpu: 50}}]}
  - at: 2m1s
    submit:
      - {name: x3-more, queue: x, tasks: &cpu [{resources: {cpu: 30}}]}
      - {name: y3-more, queue: y, tasks: *cpu}
    expect: {apps: {y3-more: {running: 1}, x3-more: {running: 0}}}
