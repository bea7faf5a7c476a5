# The head of a strict leaf cannot start until the running app ends, so that app may go on.
config: {root: {queues: {q: {policy: fifo, strict: true, maxRunningApps: 1}}}}
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: first, queue: q, tasks: [{count: 4, resources: {cpu: 1}, duration: 10s}]}]}
  - {at: 1s, submit: [{name: urgent, priority: 1, queue: q, tasks: [{resources: {cpu: 1}, duration: 10s}]}]}
  - {at: 24h, expect: {apps: {first: {state: succeeded, reason: null}, urgent: {state: succeeded, reason: null}}, queues: {root: {containersAllocated: 5}}}}
