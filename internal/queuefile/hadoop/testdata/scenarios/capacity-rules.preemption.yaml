# A child that opts back in is preempted, and a maximum of 0 vcores bounds only memory.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - {at: 0s, submit: [{name: hog, user: ana, tasks: *many}], expect: {apps: {hog: {running: 100}}}}
  - {at: 0s, submit: [{name: owed, queue: batch, tasks: *many}]}
  - {at: 9s, expect: {apps: {owed: {running: 0}}}}
  - {at: 10s, expect: {apps: {owed: {running: 40}}}}
  - {at: 11s, kill: hog, expect: {apps: {owed: {running: 60}}}}
