# Groups are served in the order listed, but one that does not fit is passed over.
config:
  root: {}
nodes: [{name: node, resources: {cpu: 5}}]
steps:
  - at: 0s
    submit:
      - {name: job, tasks: [{count: 3, resources: {cpu: 2}}, {count: 3, resources: {cpu: 1}}]}
    expect: {apps: {job: {groups: [{running: 2}, {running: 1}]}}}
