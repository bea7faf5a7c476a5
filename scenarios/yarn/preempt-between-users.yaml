# Hadoop's TestProportionalCapacityPreemptionPolicyIntraQueueUserLimit, with its numbers. Each of two
# users is limited to 50.
config:
  root: {users: {minShare: 50%}, preemption: {byPriority: true}}
  preemption: {enabled: true}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
x-tasks:
  - &all [{count: 100, resources: &unit {cpu: 1}}]
  - &thirty [{count: 30, resources: *unit}]
steps:
  - {at: 0s, submit: [{name: hog, user: u1, tasks: *all}]}
  # testNoIntraQueuePreemptionWithSingleUser
  - {at: 1s, submit: [{name: same-user, user: u1, tasks: *thirty}]}
  - {at: 1h, expect: {apps: {hog: {preempted: 0}, same-user: {running: 0}}}}
  - {at: 1h, kill: same-user}
  # testSimpleIntraQueuePreemptionWithTwoUsers
  - {at: 1h, submit: [{name: other-user, user: u2, tasks: *thirty}]}
  - {at: 2h, expect: {apps: {hog: {running: 70, preempted: 30}, other-user: {running: 30}}}}
  - {at: 2h, kill: other-user}
  - {at: 2h, kill: hog}
  # The same, WithAppPriority: the higher priority neither keeps the 30 nor takes them back.
  - {at: 2h, submit: [{name: urgent, user: u1, priority: 1, tasks: *all}]}
  - {at: 2h, submit: [{name: humble, user: u2, tasks: *thirty}]}
  - {at: 3h, expect: {apps: {urgent: {running: 70, preempted: 30}, humble: {running: 30, preempted: 0}}}}
  - {at: 3h, kill: humble}
  - {at: 3h, kill: urgent}
  # testNoIntraQueuePreemptionWithTwoUserUnderUserLimit: u2 gets the 20 that are free, and no more.
  - at: 3h
    submit:
      - {name: at-limit, user: u1, tasks: [{count: 50, resources: *unit}]}
      - {name: wants-more, user: u2, tasks: [{count: 60, resources: *unit}]}
  - {at: 4h, expect: {apps: {at-limit: {running: 50, preempted: 0}, wants-more: {running: 50}}}}
