# Hadoop's TestLeafQueue.testHeadroomCheckWithDRF, with its numbers: 90Gi and 10Gi would pass 99Gi.
config:
  root: {queues: {b: {guarantee: 80%, max: 99%, users: {max: 10x}}, rest: {}}}
nodes: [{name: node, resources: {cpu: 100, memory: 100Gi}}]
steps:
  - at: 0s
    submit:
      - {name: large, queue: b, tasks: [{resources: {cpu: 10, memory: 90Gi}}]}
      - {name: small, queue: b, tasks: [{resources: {cpu: 10, memory: 10Gi}}]}
    expect: {apps: {large: {running: 1}, small: {running: 0, reason: queue-max}}}
