# Ana is at her limit only while Bo has work here, and his leaving releases nothing.
config:
  root: {users: {minShare: 25%}}
nodes: [{name: node, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: first, user: ana, tasks: &many [{count: 20, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: second, user: bo, tasks: *many}]}
  - at: 2s
    addNodes: [{name: more, resources: {cpu: 2}}]
    expect: {apps: {first: {running: 8, reason: user-share}, second: {running: 2}}, users: {root.default/bo: {available: {cpu: 3}}}}
  - {at: 3s, submit: [{name: third, user: cy, tasks: *many}], expect: {users: {root.default/bo: {available: {cpu: 1.3333}}}}}
  - {at: 4s, kill: third, expect: {users: {root.default/bo: {available: {cpu: 3}}}}}
