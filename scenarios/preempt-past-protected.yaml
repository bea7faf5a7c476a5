# The protected queue has the youngest containers, and most of them. The search goes on past it.
config:
  root: {queues: {a: {}, b: {}, safe: {max: {cpu: 8}, preemption: {protected: true}}}}
  preemption: {enabled: true, after: 1s, grace: 1s}
nodes: [{name: node, resources: {cpu: 12}}]
steps:
  - {at: 0s, submit: [{name: open, queue: a, tasks: &four [{count: 4, resources: {cpu: 1}}]}]}
  - {at: 1s, submit: [{name: safe, queue: safe, tasks: [{count: 8, resources: {cpu: 1}}]}]}
  - {at: 2s, submit: [{name: owner, queue: b, tasks: *four}]}
  - at: 1h
    expect:
      apps: {safe: {running: 8, preempted: 0}, open: {running: 2, preempted: 2}, owner: {running: 2}}
      queues: {root.safe: {share: {cpu: 4}, entitlement: {cpu: 8}}}
