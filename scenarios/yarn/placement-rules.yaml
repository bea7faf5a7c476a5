# The specified and user rules of Hadoop's Fair Scheduler page, with its answers except where a step
# says that it differs.
config:
  root: &tree {policy: fair, autoCreate: {}, queues: {default: {}, q1: {}}}
  placement: [{queue: "{requested}"}, {queue: "root.{user}"}]
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit: [{name: dotted, user: first.last, tasks: &one [{resources: {cpu: 1}}]}]
    expect: {apps: {dotted: {queue: root.first_dot_last}}}
  - {at: 1s, submit: [{name: leading, queue: .q1, tasks: *one}], refused: .q1}
  - {at: 2s, submit: [{name: trailing, queue: q1., tasks: *one}], refused: q1.}
  # Differs: YARN takes "default" to mean that no queue was named. Here that needs a rule.
  - at: 3s
    submit: [{name: named, user: alice, queue: default, tasks: *one}]
    expect: {apps: {named: {queue: root.default}}}
  - at: 4s
    reload:
      root: *tree
      placement: [{requested: default, queue: "root.{user}"}, {queue: "{requested}"}, {queue: "root.{user}"}]
  - at: 5s
    submit: [{name: passed-on, user: alice, queue: default, tasks: *one}]
    expect: {apps: {passed-on: {queue: root.alice}}}
