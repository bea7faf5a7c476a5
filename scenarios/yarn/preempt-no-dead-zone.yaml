# Hadoop's TestProportionalCapacityPreemptionPolicy.testDeadzone, on the 103 units that it uses.
# Differs: YARN spares a queue that is under 10% over its guarantee. Here the margin is on the side
# of the claimant, and is off by default: a takes the one container that it is short of its share.
config:
  root: &tree {queues: {a: {guarantee: {cpu: 40}}, b: {guarantee: {cpu: 40}}, c: {guarantee: {cpu: 20}}}}
  preemption: {enabled: true, threshold: 90%}
nodes: [{name: node, resources: {cpu: 103}}]
steps:
  - at: 0s
    submit:
      - {name: a, queue: a, tasks: [{count: 39, resources: &unit {cpu: 1}}]}
      - {name: b, queue: b, tasks: [{count: 43, resources: *unit}]}
      - {name: c, queue: c, tasks: [{count: 21, resources: *unit}]}
  - {at: 1s, submit: [{name: a-more, queue: a, tasks: [{count: 10, resources: *unit}]}]}
  - {at: 1h, expect: {queues: {root: {containersPreempted: 0}}}}
  - {at: 1h, reload: {root: *tree, preemption: {enabled: true}}}
  - {at: 2h, expect: {apps: {a-more: {running: 1}, b: {preempted: 1}, c: {preempted: 0}}}}
