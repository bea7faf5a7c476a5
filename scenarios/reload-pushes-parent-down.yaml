# A parent moves one level down under its own path, and takes its children along.
config: {root: {queues: {p: {queues: {x: {}}}}}}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: j, queue: x, tasks: [{resources: {cpu: 1}}]}]}
  - at: 1s
    reload: {root: {queues: {p: {queues: {team: {formerly: root.p, queues: {x: {}}}}}}}}
    expect: {apps: {j: {queue: root.p.team.x}}, queues: {root.p.x: null}}
