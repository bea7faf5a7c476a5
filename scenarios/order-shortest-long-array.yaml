# An array of short tasks is long work, and does not keep an older gang waiting.
config:
  root: {order: shortest}
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: f, tasks: [{count: 2, resources: {cpu: 1}, timeout: 2m, duration: 1m}]}]}
  - {at: 1s, submit: [{name: big, gang: true, tasks: [{count: 2, resources: {cpu: 1}, timeout: 20m, duration: 10m}]}]}
  - {at: 2s, submit: [{name: later, tasks: [{count: 10000, resources: {cpu: 1}, timeout: 3m, duration: 2m}]}]}
  - {at: 1h, expect: {apps: {big: {state: succeeded}}}}
