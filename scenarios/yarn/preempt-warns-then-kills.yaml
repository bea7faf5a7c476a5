# Hadoop's TestProportionalCapacityPreemptionPolicy.testPreemptCycle and testExpireKill, with their
# numbers. a wants 10, and b and c divide the other 90 as 60 and 30.
config:
  root: {queues: {a: {guarantee: 40%}, b: {guarantee: 40%}, c: {guarantee: 20%}}}
  preemption: {enabled: true, after: 0s, grace: 10s}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 60, resources: &unit {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 40, resources: *unit}]}
  - at: 0s
    submit: [{name: a, queue: a, tasks: [{count: 10, resources: *unit}]}]
    expect: &warned
      apps: {a: {running: 0, reason: preempting}, b: {marked: 0}, c: {running: 40, marked: 10, preempted: 0}}
  - {at: 5s, expect: *warned}
  - {at: 9999ms, expect: *warned}
  - at: 10s
    expect: &killed
      apps: {a: {running: 10}, b: {preempted: 0}, c: {running: 30, marked: 0, preempted: 10}}
  - {at: 1h, expect: *killed}
