# Idle reserved capacity counts against the max, and a container inside it does not count again.
config:
  root: {queues: {eng: {max: {cpu: 6}, queues: {web: {}, ml: {}}}, ads: {}}}
nodes: [{name: node, resources: {cpu: 20}}]
steps:
  - {at: 0s, reserve: {node: node, resources: {cpu: 4}, from: [], to: [root.eng.ml]}}
  - at: 1s
    submit: [{name: ads, queue: ads, tasks: [{count: 12, resources: {cpu: 1}}]}]
    expect: {queues: {root.eng: {reserved: {cpu: 4}, entitlement: {cpu: 4}}, root.eng.ml: {entitlement: {cpu: 4}}}}
  - at: 2s
    submit: [{name: web, queue: web, tasks: &many [{count: 20, resources: {cpu: 1}}]}]
    expect: {apps: {web: {running: 2, reason: queue-max}}}
  - at: 3s
    submit: [{name: ml, queue: ml, tasks: *many}]
    expect: {apps: {ml: {running: 4}}, queues: {root.eng: {allocated: {cpu: 6}, reserved: {cpu: 0}}}}
  - {at: 4s, refused: reserved, move: {app: ml, queue: ads}}
  - {at: 5s, kill: ml, expect: {apps: {web: {running: 2}}}}
  - {at: 6s, reserve: {node: node, resources: {cpu: 4}, from: [root.eng.ml], to: []}, expect: {apps: {web: {running: 6}}}}
