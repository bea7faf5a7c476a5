# Until a planned drain, a node takes only the work that will end in time.
config: {root: {}}
nodes: [{name: node, resources: {cpu: 4}}]
steps:
  - {at: 0s, drain: {node: node, at: 1h}}
  - at: 10m
    submit:
      - {name: fits, tasks: [{resources: {cpu: 1}, timeout: 45m, duration: 40m}]}
      - {name: too-long, tasks: [{resources: {cpu: 1}, timeout: 55m, duration: 1m}]}
      - {name: no-limit, tasks: [{resources: {cpu: 1}, duration: 1m}]}
    expect: {apps: {fits: {running: 1}, too-long: {running: 0, reason: nodes-unavailable}, no-limit: {running: 0}}}
  - {at: 2h, undrain: node, expect: {apps: {fits: {state: succeeded}, too-long: {running: 1}, no-limit: {running: 1}}}}
