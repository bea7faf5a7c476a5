# The layout of Hadoop's TestProportionalCapacityPreemptionPolicy.testPreemptCycle, at default settings.
# Differs: YARN's natural_termination_factor of 0.2 selects 2 of the 10 in its first round. Here all 10
# are marked together, unless maxKills sets a pace.
config:
  root: &tree {queues: {a: {guarantee: 40%}, b: {guarantee: 40%}, c: {guarantee: 20%}}}
  preemption: {enabled: true}
nodes: [{name: node, count: 10, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: b, queue: b, tasks: [{count: 60, resources: &unit {cpu: 1}}]}
      - {name: c, queue: c, tasks: [{count: 40, resources: *unit}]}
  - {at: 0s, submit: [{name: sudden, queue: a, tasks: &ten [{count: 10, resources: *unit}]}]}
  - {at: 29s, expect: {apps: {c: {marked: 0}}}}
  - {at: 30s, expect: {apps: {c: {marked: 10}}}}
  - {at: 45s, expect: {apps: {sudden: {running: 10}, c: {preempted: 10}}}}
  - {at: 1m, kill: sudden}
  - {at: 1m, reload: {root: *tree, preemption: {enabled: true, maxKills: 2, interval: 3s}}}
  - {at: 2m, submit: [{name: paced, queue: a, tasks: *ten}]}
  - {at: 2m30s, expect: {apps: {c: {marked: 2}}}}
  - {at: 2m33s, expect: {apps: {c: {marked: 4}}}}
  - {at: 1h, expect: {apps: {paced: {running: 10}, c: {preempted: 20}}}}
