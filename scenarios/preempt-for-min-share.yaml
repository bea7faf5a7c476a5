# Users share equally, but nobody is taken below minShare for a newcomer.
config:
  root: {users: {minShare: 25%}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 12}}]
steps:
  - {at: 0s, submit: [{name: a, user: ana, tasks: &many [{count: 12, resources: {cpu: 1}}]}]}
  - {at: 1m, submit: [{name: b, user: bo, tasks: *many}]}
  - {at: 2m, expect: {apps: {a: {running: 6, preempted: 6}, b: {running: 6}}}}
  - {at: 3m, submit: [{name: c, user: cy, tasks: *many}, {name: d, user: di, tasks: *many}]}
  - {at: 4m, submit: [{name: e, user: ed, tasks: *many}]}
  - at: 1h
    expect:
      apps: {a: {running: 3, preempted: 9}, b: {running: 3, preempted: 3}, c: {running: 3}, d: {running: 3}, e: {running: 0}}
