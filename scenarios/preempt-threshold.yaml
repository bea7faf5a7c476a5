# Queue b is entitled to 5, and claims only while it holds less than half of that.
config:
  root: {policy: fair, queues: {a: {}, b: {preemption: {threshold: 50%, after: 1m}}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: a, tasks: &ten [{count: 10, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: owner, queue: b, tasks: *ten}]}
  - {at: 60s, expect: {apps: {hog: {marked: 0, preempted: 0}}}}
  - {at: 61s, expect: {apps: {hog: {marked: 3}}}}
  - {at: 1h, expect: {apps: {hog: {running: 7, preempted: 3}, owner: {running: 3}}}}
