# As in starve-behind-a-stalled-hold, but it is the room under a max that is held.
config:
  root: {policy: fair, queues: {default: {max: {cpu: 8}}}}
nodes: [{name: n, count: 4, resources: {cpu: 4}}]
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
  - {at: 1s, submit: [{name: whole, gang: true, tasks: [{count: 2, resources: {cpu: 4}, duration: 1m}]}]}
  - {at: 5h, submit: [{name: wide, tasks: [{resources: {cpu: 4}, duration: 1m}]}]}
  - {at: 5h10m, expect: {apps: {wide: {state: succeeded}, whole: {running: 0}}}, kill: service}
  - {at: 5h20m, expect: {apps: {whole: {state: succeeded}}}}
