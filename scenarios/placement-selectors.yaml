config:
  root: {}
nodes:
  - {name: both, resources: {cpu: 2}, labels: {disk: ssd, zone: a}}
  - {name: disk, resources: {cpu: 2}, labels: {disk: ssd, zone: b}}
  - {name: plain, resources: {cpu: 2}}
steps:
  - at: 0s
    submit: [{name: job, tasks: [{count: 4, resources: {cpu: 1}, selector: {disk: ssd, zone: a}, prefer: {nodes: [plain]}}]}]
  - {at: 1m, expect: {apps: {job: {running: 2, nodes: {both: 2}, reason: no-room}}}}
  - at: 2m
    addNodes: [{name: disk, resources: {cpu: 2}, labels: {disk: ssd, zone: a}}]
    expect: {apps: {job: {nodes: {both: 2, disk: 2}}}}
