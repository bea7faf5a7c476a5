# minimum-user-limit-percent on Hadoop's Capacity Scheduler page, with its numbers: at 25%, two users
# get a half each, three a third, and four or more a quarter.
config:
  root: {users: {minShare: 25%}}
nodes: [{name: node, count: 12, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: a, user: u1, tasks: &many [{count: 200, resources: {cpu: 1}}]}
      - {name: b, user: u2, tasks: *many}
      - {name: c, user: u3, tasks: *many}
      - {name: d, user: u4, tasks: *many}
      - {name: e, user: u5, tasks: *many}
    expect: {apps: {a: &quarter {running: 30}, b: *quarter, c: *quarter, d: *quarter, e: {running: 0}}}
  - {at: 1s, kill: a, expect: {apps: {b: *quarter, c: *quarter, d: *quarter, e: *quarter}}}
  - {at: 2s, kill: b, expect: {apps: {c: &third {running: 40}, d: *third, e: *third}}}
  - {at: 3s, kill: c, expect: {apps: {d: {running: 60}, e: {running: 60}}}}
