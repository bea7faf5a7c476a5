# Nothing is known of how long this user's tasks run, so none may delay a start that time limits have fixed.
config:
  root: {}
nodes: [{name: n, count: 2, resources: {cpu: 4}}]
steps:
  - at: 0s
    submit:
      - {name: first, tasks: [{resources: {cpu: 4}, duration: 2h, timeout: 121m}]}
      - {name: untimed, user: w, tasks: [{resources: {cpu: 1}, duration: 5s}]}
  - {at: 10s, submit: [{name: big, gang: true, tasks: [{count: 2, resources: {cpu: 4}, duration: 10s, timeout: 11s}]}]}
  - {at: 20s, submit: [{name: service, user: v, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 3h, expect: {apps: {big: {startedAt: 2h}, service: {running: 1}}}}
