# One large container goes, though four small ones are younger.
config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, count: 2, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: large, queue: a, tasks: &wide [{resources: {cpu: 4}}]}]}
  - {at: 1s, submit: [{name: small, queue: a, tasks: [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 2s, submit: [{name: owner, queue: b, tasks: *wide}]}
  - {at: 1h, expect: {apps: {large: {preempted: 1}, small: {preempted: 0}, owner: {running: 1}}}}
