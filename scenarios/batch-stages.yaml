# A group starts once the groups that it comes after have succeeded, and never if one of their tasks fails.
config:
  root: {}
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - at: 0s
    submit:
      - name: job
        tasks:
          - {name: report, after: [reduce], resources: {cpu: 1}, duration: 1m}
          - {name: map, count: 2, resources: {cpu: 1}, duration: 1m}
          - {name: reduce, after: [map], count: 2, resources: {cpu: 1}, duration: 1m}
    expect: {apps: {job: {running: 2, pending: 3, reason: dependency}}, queues: {root: {pendingContainers: 0}}}
  - {at: 1m, expect: {apps: {job: {groups: [{pending: 1}, {succeeded: 2}, {running: 2}]}}}}
  - {at: 90s, fail: {app: job}, expect: {apps: {job: {running: 1, pending: 0}}}}
  - {at: 2m, expect: {apps: {job: {state: failed, message: "report cannot run, since the dependency reduce has failed"}}}}
  - at: 2m
    submit: [{tasks: [{name: a, after: [b], resources: {cpu: 1}}, {name: b, after: [a], resources: {cpu: 1}}]}]
    refused: a after b after a
  - {at: 2m, submit: [{tasks: [{after: [nope], resources: {cpu: 1}}]}], refused: no group "nope"}
  - at: 2m
    submit: [{gang: true, tasks: [{name: a, resources: {cpu: 1}}, {after: [a], resources: {cpu: 1}}]}]
    refused: start together
