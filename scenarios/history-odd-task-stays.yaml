# Five tasks fit, so one of two users always has more than their part. The odd task is not taken back and forth for that.
config:
  root: {policy: fair, history: {halfLife: 6h}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: a, resources: {cpu: 5}}, {name: b, resources: {cpu: 7}}, {name: c, resources: {cpu: 6}}]
steps:
  - at: 0s
    submit: [{name: first, user: ann, tasks: &work [{count: 100, resources: {cpu: 3}}]}]
  - at: 8h
    submit: [{name: second, user: bob, tasks: *work}]
  - at: 9h
    expect: &settled {apps: {first: {running: 2, preempted: 3}, second: {running: 3, preempted: 0}}}
  - at: 100h
    expect: *settled
