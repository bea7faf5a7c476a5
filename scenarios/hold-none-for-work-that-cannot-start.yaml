config:
  root: {queues: {a: {}, capped: {max: {cpu: 3}}}}
nodes: [{name: node, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: small, queue: a, tasks: &two [{count: 2, resources: {cpu: 1}}]}]}
  - at: 1s
    submit:
      - {name: too-wide, queue: a, tasks: [{resources: {cpu: 5}}]}
      - {name: over-max, queue: capped, tasks: [{resources: {cpu: 4}}]}
  - {at: 1h, submit: [{name: late, queue: a, tasks: *two}], expect: {apps: {late: {running: 2}}}}
