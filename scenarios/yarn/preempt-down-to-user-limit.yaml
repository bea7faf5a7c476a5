# Hadoop's TestProportionalCapacityPreemptionPolicyIntraQueueUserLimit,
# testIntraQueuePreemptionOfUserLimitWithMultipleApps. u2 gets the 20 that are free, and the rest of
# its 50 from u1's youngest containers.
# Differs: YARN takes 9, and leaves u1 one over its limit.
config:
  root: {users: {minShare: 50%}}
  preemption: {enabled: true}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: first, user: u1, tasks: &thirty [{count: 30, resources: &unit {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: second, user: u2, tasks: &twenty [{count: 20, resources: *unit}]}]}
  - {at: 2s, submit: [{name: third, user: u1, tasks: *thirty}]}
  - at: 3s
    submit:
      - {name: first-more, user: u1, tasks: *thirty}
      - {name: second-more, user: u2, tasks: *twenty}
      - {name: third-more, user: u1, tasks: *thirty}
      - {name: fourth, user: u2, tasks: [{count: 10, resources: *unit}]}
  - at: 1h
    expect:
      apps: {first: {preempted: 0}, second: {preempted: 0}, third: {preempted: 10}}
      users: {root.default/u1: {allocated: {cpu: 50}}, root.default/u2: {allocated: {cpu: 50}}}
