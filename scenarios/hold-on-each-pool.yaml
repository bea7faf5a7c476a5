# A hold on one set of nodes does not use up holds.max for work that waits for others.
config:
  root: {}
nodes: [{name: x, count: 2, resources: {cpu: 4}, labels: {p: x}}, {name: y, count: 2, resources: {cpu: 4}, labels: {p: y}}]
steps:
  - {at: 0s, submit: [{name: svc, tasks: [{count: 4, resources: {cpu: 2}, selector: {p: x}, timeout: 48h, duration: 47h}]}, {name: f, tasks: [{count: 4, resources: {cpu: 1}, selector: {p: y}, timeout: 2m, duration: 1m}, {count: 4, resources: {cpu: 1}, selector: {p: y}, timeout: 3m, duration: 2m}]}]}
  - {at: 1s, submit: [{name: first, gang: true, tasks: [{count: 2, resources: {cpu: 4}, selector: {p: x}, timeout: 1h, duration: 1h}]}]}
  - {at: 2s, submit: [{name: w2, gang: true, tasks: [{count: 2, resources: {cpu: 4}, selector: {p: y}, timeout: 1h, duration: 30m}]}]}
  - {at: 3s, submit: [{name: l, tasks: [{count: 300, resources: {cpu: 1}, selector: {p: y}, timeout: 3m, duration: 2m}]}]}
  - {at: 1h, expect: {apps: {w2: {state: succeeded}}}}
