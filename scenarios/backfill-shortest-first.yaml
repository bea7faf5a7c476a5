# The gang's start is planned for 1h. Of the work that would end before then, the shorter goes first.
config: {root: {}}
nodes: [{name: node, count: 4, resources: {cpu: 1}}]
steps:
  - at: 0s
    submit:
      - {name: first, tasks: [{count: 3, resources: {cpu: 1}, timeout: 1h, duration: 59m}]}
      - {name: brief, tasks: [{resources: {cpu: 1}, timeout: 10m, duration: 5m}]}
  - at: 1m
    submit:
      - {name: wide, gang: true, tasks: [{count: 4, resources: {cpu: 1}, timeout: 1h}]}
      - {name: longer, tasks: [{resources: {cpu: 1}, timeout: 30m, duration: 20m}]}
      - {name: shorter, tasks: [{resources: {cpu: 1}, timeout: 10m, duration: 5m}]}
  - {at: 1h, expect: {apps: {shorter: {startedAt: 5m}, longer: {startedAt: 10m}, wide: {startedAt: 59m}}}}
