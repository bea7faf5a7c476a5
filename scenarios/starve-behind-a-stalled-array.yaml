# As in starve-behind-a-stalled-hold, but the holder has more tasks than it can hold nodes for.
config:
  root: {policy: fair}
nodes: [{name: n, count: 1, resources: {cpu: 8}}]
steps:
  - at: 0s
    submit:
      - {name: service, tasks: [{resources: {cpu: 1}}]}
      - name: stream
        tasks:
          - {count: 2, resources: {cpu: 1}, duration: 20s}
          - {count: 2, resources: {cpu: 1}, duration: 35s}
          - {count: 2, resources: {cpu: 1}, duration: 50s}
          - {count: 100000, resources: {cpu: 1}, duration: 61s}
  - {at: 1s, submit: [{name: whole, tasks: [{count: 2, resources: {cpu: 8}, duration: 1m}]}]}
  - {at: 5h, submit: [{name: wide, tasks: [{resources: {cpu: 6}, duration: 1m}]}]}
  - {at: 5h10m, expect: {apps: {wide: {state: succeeded}}}}
