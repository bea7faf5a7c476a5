config:
  root:
    acl: {submit: {}, admin: {users: [ops]}}
    queues:
      eng:
        acl: {submit: {groups: [eng]}, admin: {users: [lead]}}
        queues: {web: {}, secret: {acl: {submit: {users: [ana]}}}}
      open: {acl: {submit: {users: ["*"]}}}
      closed: {}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: member, user: bo, groups: [eng], queue: web, tasks: &one [{resources: {cpu: 1}}]}
      - {name: listed, user: ana, queue: secret, tasks: *one}
      - {name: lead, user: lead, queue: secret, tasks: *one}
      - {name: ops, user: ops, queue: closed, tasks: *one}
      - {name: anyone, user: cy, queue: open, tasks: *one}
  - {at: 1s, refused: root.eng.secret, submit: [{name: farther-list, user: bo, groups: [eng], queue: secret, tasks: *one}]}
  - {at: 2s, refused: root.eng, submit: [{name: user-is-no-group, user: eng, queue: web, tasks: *one}]}
  - {at: 3s, refused: root.closed, submit: [{name: other-subtree, user: lead, queue: closed, tasks: *one}]}
  - {at: 4s, expect: {queues: {root: {appsSubmitted: 5, appsRunning: 5}}}}
