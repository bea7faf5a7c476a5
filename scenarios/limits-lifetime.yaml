# Life runs from admission, for an app that waits too.
config:
  root: {maxLifetime: 1h, queues: {short: {}, long: {maxLifetime: 0}}}
nodes: [{name: node, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: runs, queue: short, tasks: &one [{resources: {cpu: 1}}]}, {name: stays, queue: long, tasks: *one}]}
  - {at: 10m, submit: [{name: waits, queue: short, tasks: [{resources: {cpu: 2}}]}]}
  - {at: 59m59s, expect: {apps: {runs: {state: running}}}}
  - {at: 1h, expect: {apps: {runs: {state: killed, message: maxLifetime}, waits: {state: pending}}}}
  - {at: 70m, expect: {apps: {waits: {state: killed}, stays: {state: running}}}}
