config:
  root: {queues: {tiny: {guarantee: 1%}, none: {guarantee: 0%}, rest: {}}}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: first, queue: tiny, master: &master {resources: {cpu: 2}, duration: 1m}}
      - {name: second, queue: tiny, master: *master}
      - {name: shareless, queue: none, master: *master}
    expect: {apps: {first: {running: 1}, second: {reason: master-limit}, shareless: {running: 1}}}
  - {at: 1m, expect: {apps: {first: {state: succeeded}, second: {running: 1}}}}
