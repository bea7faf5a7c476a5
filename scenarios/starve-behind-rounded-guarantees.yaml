# Two guarantees of 1.2 cpu take two tasks each, and so are first in line whenever one of their tasks ends.
# The third queue has a share of 1.6 and no preemption to claim it with, so in the end it takes a hold.
config:
  root: {policy: fair, queues: {a: {guarantee: 30%}, b: {guarantee: 30%}, c: {weight: 2}}}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: a1, queue: a, tasks: [{count: 1000, resources: {cpu: 1}, duration: 101s}]}, {name: b1, queue: b, tasks: [{resources: {cpu: 1}, duration: 7s}, {resources: {cpu: 1}, duration: 13s}, {count: 1000, resources: {cpu: 1}, duration: 101s}]}]}
  - {at: 1s, submit: [{name: late, queue: c, tasks: [{resources: {cpu: 1}}]}]}
  - {at: 9m, expect: {apps: {late: {running: 0}}}}
  - {at: 15m, expect: {apps: {late: {running: 1}}}}
