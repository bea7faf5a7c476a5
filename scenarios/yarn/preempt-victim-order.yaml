# Hadoop's TestProportionalCapacityPreemptionPolicy.testContainerOrdering, with its order: the least
# important first, and among those the youngest. In YARN each container has a priority, and a higher
# number matters less. Here an app has one, and a higher number matters more.
config:
  root: {queues: {borrower: {}, owner: {guarantee: 100%}}}
  preemption: {enabled: true, after: 0s, grace: 0s}
nodes: [{name: node, resources: {cpu: 5}}]
steps:
  - {at: 1s, submit: [{name: c1, queue: borrower, priority: -2, tasks: &one [{resources: {cpu: 1}}]}]}
  - {at: 2s, submit: [{name: c2, queue: borrower, priority: -2, tasks: *one}]}
  - {at: 3s, submit: [{name: c3, queue: borrower, priority: -3, tasks: *one}]}
  - {at: 4s, submit: [{name: c4, queue: borrower, priority: -1, tasks: *one}]}
  - {at: 5s, submit: [{name: c5, queue: borrower, priority: -3, tasks: *one}]}
  - {at: 11s, submit: [{name: first, queue: owner, tasks: *one}], expect: {apps: {c5: {preempted: 1}}}}
  - {at: 12s, submit: [{name: second, queue: owner, tasks: *one}], expect: {apps: {c3: {preempted: 1}}}}
  - {at: 13s, submit: [{name: third, queue: owner, tasks: *one}], expect: {apps: {c2: {preempted: 1}}}}
  - {at: 14s, submit: [{name: fourth, queue: owner, tasks: *one}], expect: {apps: {c1: {preempted: 1}, c4: {preempted: 0}}}}
  - {at: 15s, submit: [{name: fifth, queue: owner, tasks: *one}], expect: {apps: {c4: {preempted: 1}}}}
