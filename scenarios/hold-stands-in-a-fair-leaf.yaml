# An app that comes after the holder may not claim the held room, though it is under its part of the leaf.
config:
  root: {policy: fair}
  preemption: {enabled: true}
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - at: 0s
    submit:
      - {name: filler, tasks: [{resources: {cpu: 1}, duration: 50s}, {resources: {cpu: 1}, duration: 100s}, {resources: {cpu: 1}, duration: 150s}, {count: 1000, resources: {cpu: 1}, duration: 200s}]}
  - {at: 1s, submit: [{name: wide, tasks: [{resources: {cpu: 4}}]}]}
  - {at: 260s, expect: {apps: {wide: {running: 1, startedAt: 250s}}}}
