# A queue that has only a label's capacity runs its apps
config: queues.yaml
nodes:
  - {name: plain, resources: {cpu: 4, memory: 8Gi}}
  - {name: gpu, resources: {cpu: 4, memory: 8Gi}, labels: {pool: gpu}}
steps:
  - at: 0s
    submit: [{name: train, queue: ml, tasks: [{count: 6, resources: {cpu: 1, memory: 1Gi}, selector: {pool: gpu}}]}]
    expect: {apps: {train: {running: 4}}}
