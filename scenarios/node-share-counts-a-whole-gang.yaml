# The gang's first task would be within its queue's part of the labelled node, but the gang is not.
config:
  root: {policy: fair, queues: {a: {}, b: {}, c: {weight: 2}}}
  preemption: {enabled: true}
nodes:
  - {name: n, count: 4, resources: {cpu: 8}}
  - {name: s, resources: {cpu: 8}, labels: {disk: ssd}}
steps:
  - {at: 2s, submit: [{name: gang, queue: a, gang: true, tasks: [{count: 3, resources: {cpu: 2}, selector: {disk: ssd}}]}]}
  - {at: 3s, submit: [{name: rest, queue: a, tasks: [{count: 3, resources: {cpu: 4}}]}]}
  - {at: 4s, submit: [{name: wide, queue: c, tasks: [{count: 3, resources: {cpu: 8}, selector: {disk: ssd}}]}]}
  - {at: 10m, expect: {apps: {wide: {running: 1, preempted: 0}, gang: {preempted: 3}}}}
