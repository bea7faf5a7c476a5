# The gang would still run at the drain, so it holds nothing, and other work goes on.
config: {root: {}}
nodes: [{name: n, count: 2, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: first, tasks: [{count: 6, resources: {cpu: 1}, timeout: 1h, duration: 59m}]}]}
  - {at: 1s, submit: [{name: gang, gang: true, tasks: [{count: 2, resources: {cpu: 4}, timeout: 30m}]}]}
  - {at: 1m, drain: {node: n-1, at: 70m}}
  - {at: 5m, submit: [{name: long, tasks: [{resources: {cpu: 1}, timeout: 3h}]}], expect: {apps: {long: {running: 1}}}}
  - {at: 61m, expect: {apps: {gang: {running: 0, reason: nodes-unavailable}}}}
