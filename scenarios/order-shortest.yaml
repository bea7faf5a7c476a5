# A short app passes a long one that came a little before it, but not one that has waited long enough.
config: {root: {order: shortest}}
nodes: [{name: node, resources: {cpu: 1}}]
steps:
  - {at: 0s, submit: [{name: running, tasks: [{resources: {cpu: 1}, duration: 10h}]}]}
  - {at: 1m, submit: [{name: aged, tasks: &long [{resources: {cpu: 1}, timeout: 1h, duration: 30m}]}]}
  - {at: 9h, submit: [{name: long, tasks: *long}]}
  - {at: 9h30m, submit: [{name: short, tasks: [{resources: {cpu: 1}, timeout: 5m, duration: 1m}]}]}
  - {at: 12h, expect: {apps: {aged: {startedAt: 10h}, short: {startedAt: 10h30m}, long: {startedAt: 10h31m}}}}
