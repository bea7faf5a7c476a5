# A mark goes with the app that it was made for. Nobody else keeps it for the room that would be left over.
config:
  root: {queues: {a: {guarantee: 50%}, b: {guarantee: 50%, preemption: {byPriority: true}}}}
  preemption: {enabled: true}
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: victim, queue: b, priority: 9, tasks: [{count: 2, resources: {cpu: 4}}]}]}
  - {at: 1s, submit: [{name: rider, queue: b, priority: 0, tasks: [{resources: {cpu: 1}}]}, {name: owner, queue: a, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 35s, expect: {apps: {victim: {marked: 1}}}}
  - {at: 36s, kill: owner}
  - {at: 37s, expect: {apps: {victim: {marked: 0}}}}
  - {at: 50s, expect: {apps: {victim: {preempted: 0}}}}
  - {at: 10m, expect: {apps: {victim: {preempted: 0}, rider: {preempted: 0}}}}
