# Hadoop's TestLeafQueue.testRackLocalityDelayScheduling, with seconds for its counts of offers.
# Differs: YARN starts counting again after a grant on a preferred rack. Here both waits run from
# when the group began to wait.
config:
  root: {}
  locality: {nodeWait: 2s, rackWait: 1s}
nodes:
  - {name: near, count: 2, rack: r1, resources: &one {memory: 1Gi}}
  - {name: other, count: 2, rack: r2, resources: *one}
  - {name: far, rack: r3, resources: *one}
steps:
  - {at: 0s, drain: near-1}
  - {at: 0s, drain: other-1}
  - {at: 0s, drain: other-2}
  - {at: 0s, submit: [{name: job, tasks: [{count: 3, resources: *one, prefer: {nodes: [near-1, other-1]}}]}]}
  - {at: 1999ms, expect: {apps: {job: {pending: 3, reason: locality-wait}}}}
  - {at: 2s, expect: {apps: {job: {pending: 2, nodes: {near-2: 1}}}}}
  - {at: 2999ms, expect: {apps: {job: {pending: 2, reason: locality-wait}}}}
  - {at: 3s, expect: {apps: {job: {pending: 1, nodes: {far: 1}}}}}
