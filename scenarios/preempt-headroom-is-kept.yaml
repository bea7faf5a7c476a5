# The nodes have room, and the parent's max has none. Four tasks go for one, and no more; and what the
# first to end leaves under the max is kept for the claimant.
config:
  root: {queues: {dept: {max: {cpu: 8}, queues: {a: {guarantee: 50%}, b: {guarantee: 50%}}}}}
  preemption: {enabled: true, after: 5s, grace: 60s}
nodes: [{name: node, count: 4, resources: {cpu: 8}}]
steps:
  - at: 0s
    submit: [{name: hog, queue: a, tasks: [{count: 7, resources: {cpu: 1}}, {resources: {cpu: 1}, duration: 20s}, {count: 9, resources: {cpu: 1}}]}]
  - at: 1s
    submit: [{name: owner, queue: b, tasks: [{resources: {cpu: 4}}]}]
    expect: {apps: {owner: {reason: queue-max}}}
  - {at: 10s, expect: {apps: {hog: {running: 8, marked: 4}, owner: {reason: preempting}}}}
  - {at: 30s, expect: {apps: {hog: {running: 7, marked: 3, succeeded: 1}, owner: {running: 0}}}}
  - {at: 1h, expect: {apps: {hog: {running: 4, preempted: 3}, owner: {running: 1}}}}
