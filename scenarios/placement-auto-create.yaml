config:
  root: {queues: {prod: {}, users: {policy: fair, autoCreate: {limit: 4, idle: 1m}}}}
  placement: [{queue: "{requested}"}, {queue: "root.users.{user}"}]
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: dotted, user: first.last, tasks: &one [{resources: {cpu: 1}}]}
      - {name: odd, user: ana@lab, tasks: *one}
      - {name: namesake, user: prod, tasks: *one}
      - {name: real, user: bo, queue: prod, tasks: *one}
    expect:
      apps:
        dotted: {queue: root.users.first_dot_last}
        odd: {queue: root.users.ana_x40_lab}
        namesake: {queue: root.users.prod}
        real: {queue: root.prod}
  - {at: 1s, refused: may not, submit: [{name: intruder, user: bo, queue: users.first_dot_last, tasks: *one}]}
  - {at: 2s, refused: may not, submit: [{name: squatter, user: bo, queue: users.cy, tasks: *one}]}
  # A name that looks like another's escaped gets a queue of its own, which is the fourth.
  - at: 3s
    submit: [{name: lookalike, user: first_dot_last, tasks: *one}]
    expect: {apps: {lookalike: {running: 1}}, queues: {root.users.first_dot_last: {appsRunning: 1}}}
  - {at: 4s, refused: autoCreate.limit, submit: [{name: fifth, user: cy, tasks: *one}]}
  - {at: 10s, kill: odd}
  - {at: 69s, expect: {queues: {root.users.ana_x40_lab: {}}}}
  - {at: 70s, expect: {queues: {root.users.ana_x40_lab: null}}}
  - {at: 71s, submit: [{name: later, user: cy, tasks: *one}], expect: {apps: {later: {queue: root.users.cy}}}}
