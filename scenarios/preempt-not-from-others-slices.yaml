# The youngest containers sit in a slice that the claimant could not use.
config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: outside, queue: a, tasks: &four [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1s, reserve: {node: node, resources: {cpu: 4}, from: [], to: [root.a]}}
  - {at: 2s, submit: [{name: inside, queue: a, tasks: *four}]}
  - {at: 3s, submit: [{name: owner, queue: b, tasks: *four}]}
  - {at: 1h, expect: {apps: {inside: {preempted: 0}, outside: {preempted: 4}, owner: {running: 4}}}}
