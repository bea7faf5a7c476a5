# A paused app holds no room and is passed over. A new priority or timeout takes effect at once.
config:
  root: {policy: fifo, maxPriority: 5, maxLifetime: 10h}
  holds: {after: 1s, max: 100%}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: long, tasks: [{count: 3, resources: {cpu: 1}, timeout: 1h}]}]}
  - {at: 1s, submit: [{name: big, tasks: [{resources: {cpu: 4}, timeout: 1h}]}]}
  - {at: 1m, submit: [{name: small, tasks: [{count: 2, resources: {cpu: 1}, timeout: 2h}]}], expect: {apps: {small: {reason: held}}}}
  - at: 2m
    pause: big
    expect: {apps: {big: {reason: paused, pending: 1}, small: {running: 1}}, queues: {root: {held: {cpu: 0}, pendingContainers: 1}}}
  - {at: 3m, resume: big, expect: {apps: {big: {reason: no-room}}}}
  - {at: 4m, update: {app: small, priority: 6}, refused: maxPriority}
  - {at: 4m, update: {app: small, timeout: 11h}, refused: maxLifetime}
  - {at: 4m, update: {app: small, priority: 5}}
  - {at: 4m, update: {app: long, timeout: 10m}}
  - {at: 9m59s, expect: {apps: {long: {running: 3}}}}
  - {at: 10m, expect: {apps: {long: {state: failed, message: timeout of 10m}, small: {running: 2, priority: 5}}}}
  - {at: 1h, update: {app: small, timeout: 3h}}
  - {at: 3h1m, expect: {apps: {small: {running: 2}}}}
  - {at: 3h2m, expect: {apps: {small: {running: 1}}}}
