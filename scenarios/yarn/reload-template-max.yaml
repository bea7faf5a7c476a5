# Hadoop's TestFairScheduler.testChildMaxResources, with its numbers: created queues follow their
# template, and a lower max kills nothing.
config:
  root: {policy: fair, queues: {parent: {autoCreate: {template: {max: {cpu: 2, memory: 2Gi}}}}}}
nodes: [{name: node, resources: {cpu: 8, memory: 8Gi}}]
steps:
  - at: 0s
    submit:
      - {name: one, queue: parent.one, tasks: &eight [{count: 8, resources: {cpu: 1, memory: 1Gi}}]}
      - {name: two, queue: parent.two, tasks: *eight}
    expect: {apps: {one: {running: 2}, two: {running: 2}}}
  - at: 1s
    reload:
      root: {policy: fair, queues: {parent: {autoCreate: {template: {max: {cpu: 3, memory: 3Gi}}}}}}
    expect: {apps: &three {one: {running: 3}, two: {running: 3}}}
  - at: 2s
    reload:
      root: {policy: fair, queues: {parent: {autoCreate: {template: {max: {cpu: 1, memory: 1Gi}}}}}}
    expect: {apps: *three, queues: {root.parent.one: {max: {cpu: 1, memory: 1Gi}}}}
