config:
  root: {queues: {a: {}, b: {}}}
  preemption: {enabled: true, after: 1s, grace: 10s, minRuntime: 5m}
nodes: [{name: node, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: old, queue: a, tasks: [{count: 2, resources: {cpu: 1}}]}]}
  - {at: 2m, submit: [{name: young, queue: a, tasks: &six [{count: 6, resources: {cpu: 1}}]}]}
  - {at: 3m, submit: [{name: owner, queue: b, tasks: *six}]}
  - {at: 4m59s, expect: {queues: {root.a: {marked: {cpu: 0}, containersPreempted: 0}}}}
  - {at: 5m, expect: {apps: {old: {marked: 2}, young: {marked: 0}}}}
  - {at: 7m, expect: {apps: {old: {preempted: 2}, young: {marked: 2}}}}
  - {at: 1h, expect: {apps: {owner: {running: 4}, young: {running: 4, preempted: 2}}}}
