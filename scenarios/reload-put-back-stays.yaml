# A queue that is put back while it drains is not cleaned up when it empties.
config: &both {root: {queues: {a: {}, b: {guarantee: 50%}}}}
nodes: [{name: node, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: job, queue: b, tasks: [{resources: {cpu: 1}, duration: 1m}]}]}
  - {at: 1s, reload: {root: {queues: {a: {}}}}, expect: {queues: {root.b: {state: draining}}}}
  - {at: 2s, reload: *both}
  - {at: 1d, expect: {queues: {root.b: {state: running, share: {cpu: 2}, appsSucceeded: 1}}}}
