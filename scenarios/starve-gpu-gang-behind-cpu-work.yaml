# The GPU queue is over its share, so the cpu queue is always first in line, and its tasks could use the GPU
# node. They never do get it, though the small GPU tasks keep starting there. So the gang may hold it.
config:
  root: {queues: {cpu: {guarantee: 90%}, gpu: {guarantee: 10%}}}
nodes:
  - {name: plain, count: 3, resources: {cpu: 16}}
  - {name: gpu, resources: {cpu: 16, gpu: 6}}
steps:
  - at: 0s
    submit:
      - {name: service, queue: cpu, tasks: [{count: 7, resources: {cpu: 8}}]}
      - {name: first, queue: gpu, tasks: [{resources: {cpu: 2, gpu: 1}, duration: 20s}, {resources: {cpu: 2, gpu: 1}, duration: 35s}, {count: 2, resources: {cpu: 2, gpu: 1}, duration: 50s}]}
  - at: 1s
    submit:
      - {name: backlog, queue: cpu, tasks: [{count: 100, resources: {cpu: 9}}]}
      - {name: train, queue: gpu, gang: true, tasks: [{count: 4, resources: {cpu: 2, gpu: 1}, duration: 1m}]}
      - {name: stream, queue: gpu, tasks: [{count: 10000, resources: {cpu: 2, gpu: 1}, duration: 61s}]}
  - {at: 30m, expect: {apps: {train: {state: succeeded}}}}
