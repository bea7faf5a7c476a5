# In the order listed, the small tasks would leave no node with room for the large one.
config:
  root: {}
  allocation: {strategy: spread}
nodes: [{name: large, resources: {cpu: 4}}, {name: small, resources: {cpu: 2}}]
steps:
  - at: 0s
    submit: [{name: gang, gang: true, tasks: [{count: 2, resources: {cpu: 1}}, {resources: {cpu: 4}}]}]
    expect: {apps: {gang: {nodes: {large: 1, small: 2}}}}
