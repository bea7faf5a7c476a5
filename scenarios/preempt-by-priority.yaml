# Priority only orders the line, until the queue lets it claim. Equals never take from each other.
config:
  root: {}
  preemption: &on {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: low, tasks: &four [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: equal, tasks: *four}, {name: high, priority: 1, tasks: [{count: 3, resources: {cpu: 1}}]}]}
  - {at: 1m, expect: {apps: {low: {running: 4, preempted: 0}}}}
  - {at: 2m, reload: {root: {preemption: {byPriority: true}}, preemption: *on}}
  - {at: 1h, expect: {apps: {high: {running: 3}, low: {running: 1, preempted: 3}, equal: {running: 0}}}}
