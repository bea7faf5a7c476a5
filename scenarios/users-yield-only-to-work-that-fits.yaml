config:
  root: {users: {minShare: 50%}}
nodes: [{name: node, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: first, user: ana, tasks: [{count: 5, resources: {cpu: 1}}]}]}
  - at: 1s
    submit:
      - {name: wide, user: bo, tasks: [{resources: {cpu: 4}}]}
      - {name: more, user: ana, tasks: [{count: 5, resources: {cpu: 1}}]}
    expect: {apps: {wide: {running: 0}, more: {running: 3}}}
