# One container may pass a multiple, so that a small share shuts nobody out. None passes an amount.
config:
  root: {queues: {small: {guarantee: 10%, users: {max: 1x}}, fixed: {users: {max: {cpu: 2}}}}}
nodes: [{name: node, resources: {cpu: 20}}]
steps:
  - at: 0s
    submit:
      - {name: multiple, queue: small, tasks: &wide [{count: 2, resources: {cpu: 3}}]}
      - {name: amount, queue: fixed, tasks: *wide}
    expect: {apps: {multiple: {running: 1, reason: user-max}, amount: {running: 0, reason: user-max}}}
