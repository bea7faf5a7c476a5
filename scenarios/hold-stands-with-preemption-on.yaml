# Held room makes the leaf look starved, but its small work may not claim that room.
config: {root: {}, preemption: {enabled: true}}
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: filler, tasks: [{resources: {cpu: 1}, duration: 100s}, {count: 1000, resources: {cpu: 1}, duration: 200s}]}]}
  - {at: 1s, submit: [{name: wide, priority: 9, tasks: [{resources: {cpu: 2}}]}]}
  - {at: 5h, expect: {apps: {wide: {running: 1}}}}
