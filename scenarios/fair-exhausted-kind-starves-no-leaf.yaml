# The lab holds every GPU and waits for more. That must not cost it its half of the cpu.
config:
  root: {policy: fair, queues: {lab: {queues: {train: {}, prep: {}}}, web: {}}}
nodes: [{name: node, resources: {cpu: 10, gpu: 10}}]
steps:
  - {at: 0s, submit: [{name: train, queue: train, tasks: [{count: 20, resources: {gpu: 1}}]}]}
  - at: 1s
    submit:
      - {name: web, queue: web, tasks: &many [{count: 20, resources: {cpu: 1}}]}
      - {name: prep, queue: prep, tasks: *many}
    expect: {apps: {train: {running: 10}, prep: {running: 5}, web: {running: 5}}}
