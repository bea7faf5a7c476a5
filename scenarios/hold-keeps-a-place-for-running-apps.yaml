# A holder needs a place under maxRunningApps as well as its nodes. An app that will end in time may
# borrow the place, and a long one may not, though there is room for it.
config:
  root: {users: {maxRunningApps: 1}}
nodes: [{name: n, count: 2, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: first, user: v, tasks: [{resources: {cpu: 3}, duration: 100s, timeout: 101s}]}]}
  - at: 1s
    submit: [{name: big, user: u, gang: true, tasks: [{count: 2, resources: {cpu: 3}, duration: 10s, timeout: 11s}]}]
    expect: {apps: {big: {estimatedStart: {at: 101s, bound: true}}}}
  - at: 2s
    submit:
      - {name: long, user: u, tasks: [{resources: {cpu: 1}, timeout: 10h}]}
      - {name: short, user: u, tasks: [{resources: {cpu: 1}, duration: 30s, timeout: 31s}]}
  - {at: 3s, expect: {apps: {short: {running: 1}, long: {running: 0}}}}
  - {at: 50s, expect: {apps: {long: {running: 0, reason: running-apps-limit}}}}
  - {at: 120s, expect: {apps: {big: {startedAt: 100s}, long: {running: 1}}}}
