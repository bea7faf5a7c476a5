# The GPU node is the fuller, so packing alone would pick it.
config:
  root: {}
nodes: [{name: gpu, resources: {cpu: 4, gpu: 2}}, {name: plain, resources: {cpu: 8}}]
steps:
  - {at: 0s, submit: [{name: train, tasks: [{resources: {cpu: 1, gpu: 1}}]}]}
  - {at: 1s, submit: [{name: fits, tasks: &six [{count: 6, resources: {cpu: 1}}]}], expect: {apps: {fits: {nodes: {plain: 6}}}}}
  - {at: 2s, submit: [{name: spills, tasks: *six}], expect: {apps: {spills: {nodes: {plain: 2, gpu: 3}}}}}
