# An app that comes after others is no demand until they have ended. If it can never start, it fails at once.
config:
  root: {policy: fifo, strict: true}
nodes: [{name: n, resources: {cpu: 4}}]
x-one: &one [{resources: {cpu: 1}, duration: 1m}]
steps:
  - at: 0s
    submit:
      - {name: fetch, tasks: *one}
      - {name: train, after: [fetch], tasks: [{count: 4, resources: {cpu: 1}}], gang: true}
      - {name: report, after: [train], tasks: *one}
      - {name: publish, after: [report], tasks: *one}
      - {name: clean, afterAny: [fetch, train], tasks: *one}
      - {name: other, tasks: *one}
    expect:
      apps: {train: {pending: 4, reason: dependency, message: app-1 to succeed}, clean: {message: to end}, other: {running: 1}}
      queues: {root: {pendingContainers: 0, appsPending: 4}}
  - {at: 1m, expect: {apps: {train: {running: 4}, report: {reason: dependency}, clean: {reason: dependency}}}}
  - at: 2m
    fail: {app: train}
    expect:
      apps:
        report: {state: failed, message: its dependency app-2 failed}
        publish: {state: failed, message: its dependency app-3 failed}
        clean: {running: 1}
  - at: 2m
    submit: [{name: late, after: [train], tasks: *one}, {name: free, after: [fetch], afterAny: [train], tasks: *one}]
    expect: {apps: {late: {state: failed}, free: {running: 1}}}
