config:
  root: {users: {minShare: 10%, weights: {ana: 2, cy: 0.5}}}
nodes: [{name: node, resources: {cpu: 14}}]
steps:
  - at: 0s
    submit:
      - {name: c, user: cy, tasks: &many [{count: 20, resources: {cpu: 1}}]}
      - {name: b, user: bo, tasks: *many}
      - {name: a, user: ana, tasks: *many}
    expect: {apps: {a: {running: 8}, b: {running: 4}, c: {running: 2}}}
