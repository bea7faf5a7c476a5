config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true, after: 10s, grace: 1s, maxKills: 2, interval: 10s}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: hog, queue: a, tasks: &ten [{count: 10, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: owner, queue: b, tasks: *ten}]}
  - {at: 20s, expect: {apps: {hog: {preempted: 2, marked: 0}}}}
  - {at: 30s, expect: {apps: {hog: {preempted: 4, marked: 0}}}}
  - {at: 1h, expect: {apps: {hog: {preempted: 5}, owner: {running: 5}}}}
