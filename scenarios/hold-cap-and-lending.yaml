# Three apps want a node each, and a quarter of the nodes is two. Held room is lent to a queue that
# has waited preemption.after, as far as its share of 7.
config:
  root: {queues: {a: {}, b: {guarantee: {cpu: 7}}}}
  allocation: {strategy: spread}
nodes: [{name: node, count: 8, resources: {cpu: 2}}]
steps:
  - {at: 0s, submit: [{name: short, queue: a, tasks: [{count: 8, resources: {cpu: 1}, duration: 100s}]}]}
  - {at: 1s, submit: [{name: long, queue: a, tasks: &eight [{count: 8, resources: {cpu: 1}}]}]}
  - at: 2s
    submit:
      - {name: wide-1, queue: a, tasks: &wide [{resources: {cpu: 2}}]}
      - {name: wide-2, queue: a, tasks: *wide}
      - {name: wide-3, queue: a, tasks: *wide}
  - at: 110s
    submit: [{name: late, queue: b, tasks: *eight}]
    expect: {apps: {late: {running: 6, reason: held}}, queues: {root.a: {held: {cpu: 2}}}}
  - {at: 139s, expect: {apps: {late: {running: 6}}}}
  - {at: 140s, expect: {apps: {late: {running: 7}}}}
  # The tasks that the holders wait for have outrun every guess, so the room does not stay idle for them.
  - {at: 1h, expect: {apps: {late: {running: 8}}}}
