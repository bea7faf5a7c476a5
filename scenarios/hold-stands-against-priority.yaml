# Priority in a queue that is far over its share gives no right to room that is held for another queue.
config:
  root: {queues: {big: {guarantee: 25%}, small: {guarantee: 10%, preemption: {byPriority: true}}}}
  preemption: {enabled: true}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - at: 0s
    submit:
      - {name: filler, queue: small, tasks: [{resources: {cpu: 1}, duration: 10s}, {resources: {cpu: 1}, duration: 20s}, {resources: {cpu: 1}, duration: 30s}, {count: 1000, resources: {cpu: 1}, duration: 40s}]}
      - {name: other, queue: small, tasks: [{count: 1000, resources: {cpu: 1}, duration: 40s}]}
  - {at: 1s, submit: [{name: wide, queue: big, tasks: [{resources: {cpu: 4}}]}]}
  - {at: 1h, expect: {apps: {wide: {running: 1}}}}
