# Each user gets a queue, and only a queue with a timeout preempts.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - at: 0s
    submit: [{name: hog, user: ana, queue: default, tasks: *many}]
    expect: {apps: {hog: {queue: root.ana, running: 100}}}
  - {at: 0s, submit: [{name: patient, user: bo, tasks: *many}]}
  - {at: 1h, expect: {apps: {patient: {queue: root.bo, running: 0}}}}
  - {at: 1h, kill: patient}
  - {at: 1h, submit: [{name: owed, queue: prod, tasks: *many}]}
  - {at: 1h1m4s, expect: {apps: {owed: {running: 0}}}}
  - {at: 1h1m5s, expect: {apps: {owed: {running: 75}}}}
