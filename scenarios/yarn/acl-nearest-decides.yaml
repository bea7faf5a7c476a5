# The access lists of Hadoop's Fair Scheduler page.
# Differs: in YARN a match on any ancestor is enough, so user1 may submit to queue2, and while root
# keeps its default of everyone, so may anyone. Here the nearest submit list decides alone.
config:
  root:
    queues:
      queue1:
        acl: {submit: {users: [user1]}}
        queues: &children {queue2: {acl: {submit: {users: [user2]}}}, unlisted: {}}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: listed, user: user2, queue: queue2, tasks: &one [{resources: {cpu: 1}}]}
      - {name: inherited, user: user1, queue: unlisted, tasks: *one}
    expect: {apps: {listed: {running: 1}, inherited: {running: 1}}}
  - {at: 1s, submit: [{name: from-above, user: user1, queue: queue2, tasks: *one}], refused: user1}
  - {at: 2s, submit: [{name: stranger, user: user3, queue: queue2, tasks: *one}], refused: user3}
  - at: 3s # An admin list does reach the whole subtree.
    reload: {root: {queues: {queue1: {acl: {admin: {users: [user1]}}, queues: *children}}}}
  - {at: 4s, submit: [{name: as-admin, user: user1, queue: queue2, tasks: *one}], expect: {apps: {as-admin: {running: 1}}}}
