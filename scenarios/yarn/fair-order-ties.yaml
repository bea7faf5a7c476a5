# Hadoop's TestDominantResourceFairnessPolicy.testSameDominantResource: both queues have a dominant
# share of 1/4, and there is room for one more task.
# Differs: YARN compares the next resource, and serves x both times. Here the older app wins.
config:
  root: {policy: fair, queues: {x: {}, y: {}}}
nodes: [{name: node, resources: {cpu: 4, memory: 8000Mi}}]
steps:
  - at: 0s
    submit:
      - {name: x1, queue: x, tasks: &x-holds [{resources: {cpu: 1, memory: 1000Mi}, duration: 10s}]}
      - {name: y1, queue: y, tasks: &y-holds [{resources: {cpu: 1, memory: 2000Mi}, duration: 10s}]}
  - at: 1s
    submit:
      - {name: x1-more, queue: x, tasks: &more [{resources: {cpu: 2}, duration: 10s}]}
      - {name: y1-more, queue: y, tasks: *more}
    expect: {apps: {x1-more: {running: 1}, y1-more: {running: 0}}}
  - at: 1m
    submit: [{name: y2, queue: y, tasks: *y-holds}, {name: x2, queue: x, tasks: *x-holds}]
  - at: 1m1s
    submit: [{name: y2-more, queue: y, tasks: *more}, {name: x2-more, queue: x, tasks: *more}]
    expect: {apps: {y2-more: {running: 1}, x2-more: {running: 0}}}
