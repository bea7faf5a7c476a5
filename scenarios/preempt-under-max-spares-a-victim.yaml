# Room that comes free under a max, on any node, spares a victim and does not go back to the borrower: 3 die, not 4.
config:
  root: {queues: {p: {max: {cpu: 8}, queues: {x: {guarantee: 50%}, y: {guarantee: 50%}}}}}
  preemption: {enabled: true, after: 30s, grace: 15s}
nodes: [{name: n, count: 4, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: brief, queue: x, tasks: [{count: 1, duration: 40s, resources: {cpu: 1}}]}, {name: hog, queue: x, tasks: [{count: 20, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: one, queue: y, tasks: [{count: 1, resources: {cpu: 4}}]}]}
  - {at: 35s, expect: {apps: {hog: {marked: 4}}}}
  - {at: 5m, expect: {apps: {one: {running: 1}, hog: {preempted: 3}}}}
