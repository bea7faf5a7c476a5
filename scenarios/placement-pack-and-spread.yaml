config:
  root: {}
nodes: [{name: node, count: 3, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: first, tasks: [{resources: {cpu: 1}, prefer: {nodes: [node-2]}}]}]}
  - {at: 1s, submit: [{name: packed, tasks: &two [{count: 2, resources: {cpu: 1}}]}], expect: {apps: {packed: {nodes: {node-2: 2}}}}}
  - {at: 2s, reload: {root: {}, allocation: {strategy: spread}}}
  - {at: 3s, submit: [{name: spread, tasks: *two}], expect: {apps: {spread: {nodes: {node-1: 1, node-3: 1}}}}}
