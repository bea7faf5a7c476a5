# Held room is lent so that other queues get their share, never to the work that the holder is ahead of.
config:
  root: {}
nodes: [{name: node, resources: {cpu: 2}}]
steps:
  - at: 0s
    submit:
      - name: small
        tasks:
          - {resources: {cpu: 1}, duration: 100s}
          - {count: 100, resources: {cpu: 1}, duration: 200s}
  - {at: 1s, submit: [{name: wide, priority: 9, tasks: [{resources: {cpu: 2}}]}]}
  - {at: 150s, expect: {apps: {small: {running: 1, reason: held}}}}
  - {at: 200s, expect: {apps: {wide: {running: 1}}}}
