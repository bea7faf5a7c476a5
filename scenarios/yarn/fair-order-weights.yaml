# Hadoop's TestDominantResourceFairnessPolicy, with its answers. In each round x has 3/8 of a
# resource at weight 2, which is less than y's 1/4. There is room for one more task, and y asks first.
config:
  root: {policy: fair, queues: {x: {weight: 2}, y: {}}}
nodes: [{name: node, resources: {cpu: 8, memory: 8000Mi}}]
steps:
  - at: 0s # testEvenWeightsSameDominantResource
    submit:
      - {name: y1, queue: y, tasks: &quarter [{resources: {cpu: 1, memory: 2000Mi}, duration: 10s}]}
      - {name: x1, queue: x, tasks: [{resources: {cpu: 1, memory: 3000Mi}, duration: 10s}]}
  - at: 1s
    submit:
      - {name: y1-more, queue: y, tasks: &more [{resources: {memory: 3000Mi}, duration: 10s}]}
      - {name: x1-more, queue: x, tasks: *more}
    expect: {apps: {x1-more: {running: 1}, y1-more: {running: 0}}}
  - at: 1m # testEvenWeightsDifferentDominantResource
    submit:
      - {name: y2, queue: y, tasks: *quarter}
      - {name: x2, queue: x, tasks: [{resources: {cpu: 3, memory: 1000Mi}, duration: 10s}]}
  - at: 1m1s
    submit: [{name: y2-more, queue: y, tasks: *more}, {name: x2-more, queue: x, tasks: *more}]
    expect: {apps: {x2-more: {running: 1}, y2-more: {running: 0}}}
