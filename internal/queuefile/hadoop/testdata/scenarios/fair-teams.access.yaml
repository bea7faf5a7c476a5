# ACLs add up, an unknown queue is passed on, and a user runs two apps at once.
config: queues.yaml
nodes: [{name: n, count: 10, resources: {cpu: 10, memory: 10Gi}}]
x-tasks:
  - &one [{resources: {cpu: 1, memory: 1Gi}}]
  - &many [{count: 200, resources: {cpu: 1, memory: 1Gi}}]
steps:
  - at: 0s
    submit:
      - {name: by-parent, user: bo, groups: [eng], queue: root.eng.ci, tasks: *one}
      - {name: by-admin, user: cy, groups: [ops], queue: root.eng.ci, tasks: *one}
      - {name: unknown, user: ana, queue: typo, tasks: *one}
      - {name: not-created, user: ana, queue: lab.new, tasks: *one}
      - {name: third, user: ana, tasks: *one}
    expect:
      apps:
        unknown: {queue: root.default}
        not-created: {queue: root.default}
        third: {running: 0, reason: running-apps-limit}
  - {at: 1s, submit: [{name: sibling, user: robot, queue: eng.adhoc, tasks: *one}], refused: may not submit}
