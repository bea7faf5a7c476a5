# A capacity queue takes back only its share. It gets that as other tasks end, so its marks are lifted.
config:
  root: {queues: {a: {guarantee: 20%}, b: {guarantee: 20%}, idle: {guarantee: 60%}}}
  preemption: {enabled: true}
nodes: [{name: n, count: 2, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: short, queue: b, tasks: [{count: 4, resources: {cpu: 1}, duration: 35s}]}, {name: long, queue: b, tasks: [{count: 16, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: owner, queue: a, tasks: [{count: 50, resources: {cpu: 1}}]}]}
  - {at: 34s, expect: {apps: {long: {marked: 4}}}}
  - {at: 36s, expect: {apps: {owner: {running: 4}, long: {marked: 0}}}}
  - {at: 2m, expect: {apps: {owner: {running: 4}, long: {preempted: 0}}}}
