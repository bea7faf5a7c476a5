# Priority takes from another user only down to their share, and freely from the same user.
config:
  root: {users: {minShare: 50%}, preemption: {byPriority: true}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: low, user: ana, tasks: &ten [{count: 10, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: high, user: bo, priority: 5, tasks: *ten}]}
  - {at: 1h, expect: {apps: {low: {running: 5, preempted: 5}, high: {running: 5, preempted: 0}}}}
  - {at: 2h, submit: [{name: top, user: ana, priority: 9, tasks: [{count: 3, resources: {cpu: 1}}]}]}
  - {at: 3h, expect: {apps: {top: {running: 3}, low: {running: 2, preempted: 8}, high: {running: 5, preempted: 0}}}}
