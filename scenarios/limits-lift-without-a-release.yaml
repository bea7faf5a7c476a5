# No container ends here, and the new node suits nobody. Each limit moves all the same.
config:
  root:
    queues:
      capped: {guarantee: 25%, max: 10%}
      per-user: {guarantee: 10%, users: {max: 1x}}
      masters: {guarantee: 20%}
      line: {policy: fifo, strict: true}
nodes: [{name: node, resources: {cpu: 20}, labels: &here {zone: a}}]
steps:
  - at: 0s
    submit:
      - {name: capped, queue: capped, tasks: &nine [{count: 9, resources: {cpu: 1}, selector: *here}]}
      - {name: per-user, queue: per-user, tasks: *nine}
      - {name: first, queue: masters, master: &master {resources: {cpu: 2}, selector: *here}}
      - {name: second, queue: masters, master: *master}
    expect: {apps: {capped: {running: 2}, per-user: {running: 2}, second: {reason: master-limit}}}
  - at: 1s
    addNodes: [{name: elsewhere, resources: {cpu: 20}}]
    expect: {apps: {capped: {running: 4}, per-user: {running: 4}, second: {running: 1}}}
  - at: 2s
    submit:
      - {name: head, queue: line, tasks: [{resources: {cpu: 9}, selector: *here}]}
      - {name: next, queue: line, tasks: [{resources: {cpu: 1}, selector: *here}]}
    expect: {apps: {next: {reason: behind-strict-head}}}
  - {at: 3s, kill: head, expect: {apps: {next: {running: 1}}}}
