# The example on Hadoop's Node Labels page: two of three queues get half of the GPU node each.
# Differs: in YARN a label is a partition with capacities of its own, so each queue has a third of the
# four other nodes. Here shares are of all five, and reservations divide the labelled one.
config:
  root: {queues: {engineering: {guarantee: 33%}, marketing: {guarantee: 34%}, sales: {guarantee: 33%}}}
nodes:
  - {name: plain, count: 4, resources: &size {cpu: 24, memory: 24Gi}}
  - {name: special, resources: *size, labels: {kind: gpu}}
steps:
  - at: 0s
    reserve: {node: special, resources: &half {cpu: 12, memory: 12Gi}, from: [], to: [root.engineering]}
  - at: 0s
    reserve: {node: special, resources: *half, from: [], to: [root.marketing]}
    expect:
      queues:
        root.engineering: {share: {cpu: 39.6, memory: 39.6Gi}, reserved: *half}
        root.marketing: {share: {cpu: 40.8, memory: 40.8Gi}, reserved: *half}
  - at: 1s
    submit:
      - {name: outsider, queue: sales, tasks: &all [{count: 24, resources: {cpu: 1, memory: 1Gi}, selector: {kind: gpu}}]}
      - {name: train, queue: engineering, tasks: *all}
      - {name: render, queue: marketing, tasks: *all}
    expect:
      apps: {train: &served {running: 12, nodes: {special: 12}}, render: *served, outsider: {running: 0}}
