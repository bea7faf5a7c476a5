# Hadoop's TestLeafQueue.testLocalityScheduling: one task off the racks, then one on each preferred node.
# Differs: YARN turns down three offers of the far node. Here the wait is nodeWait + rackWait, 6s.
config: {root: {}}
nodes:
  - {name: n0, rack: r0, resources: &one {memory: 1Gi}}
  - {name: n1, rack: r1, resources: *one}
  - {name: n2, rack: r2, resources: *one}
steps:
  - {at: 0s, drain: n0}
  - {at: 0s, drain: n1}
  - {at: 0s, submit: [{name: job, tasks: [{count: 3, resources: *one, prefer: {nodes: [n0, n1]}}]}]}
  - {at: 5999ms, expect: {apps: {job: {pending: 3, reason: locality-wait}}}}
  - {at: 6s, expect: {apps: {job: {pending: 2, nodes: {n2: 1}}}}}
  - {at: 7s, undrain: n0, expect: {apps: {job: {pending: 1, nodes: {n0: 1}}}}}
  - {at: 8s, undrain: n1, expect: {apps: {job: {pending: 0, nodes: {n1: 1}}}}}
