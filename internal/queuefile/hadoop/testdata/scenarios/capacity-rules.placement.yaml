# Each JSON rule places, refuses or passes on.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - at: 0s
    submit:
      - {name: asks, user: ana, queue: batch, tasks: *one}
      - {name: asks-short, user: bo, queue: ana, tasks: *one}
      - {name: asks-unknown, user: bo, queue: root.teams.ml.new, tasks: *one}
      - {name: "nightly[1]", user: ana, tasks: *one}
      - {name: nightly1, user: ana, tasks: *one}
      - {name: team, user: cy, groups: [ml], tasks: *one}
      - {name: temp, user: di, groups: [temps], tasks: *one}
    expect:
      apps:
        asks: {queue: root.batch}
        asks-short: {queue: root.teams.ana}
        asks-unknown: {queue: root.default}
        "nightly[1]": {queue: root.batch}
        nightly1: {queue: root.teams.ana}
        team: {queue: root.teams.ml.cy}
        temp: {queue: root.batch}
  - {at: 1s, submit: [{name: banned, groups: [banned], queue: batch, tasks: *one}], refused: rejects}
