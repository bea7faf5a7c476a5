config:
  root: {queues: {etl: {}, reports: {}, ci: {}, dev: {}, shut: {state: stopped}}}
  placement:
    - {group: suspended, reject: true}
    - {user: robot, queue: ci}
    - {group: analysts, queue: reports}
    - {requested: "legacy.*", queue: etl}
    - {queue: "{requested}"}
    - {app: "etl-*", queue: etl}
    - {queue: dev}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - at: 0s
    submit:
      - {name: by-user, user: robot, groups: [analysts], queue: dev, tasks: &one [{resources: {cpu: 1}}]}
      - {name: by-group, groups: [staff, analysts], queue: dev, tasks: *one}
      - {name: renamed, queue: legacy.nightly, tasks: *one}
      - {name: etl-asked, queue: ci, tasks: *one}
      - {name: etl-daily, tasks: *one}
      - {name: other, tasks: *one}
    expect:
      apps:
        by-user: {queue: root.ci}
        by-group: {queue: root.reports}
        renamed: {queue: root.etl}
        etl-asked: {queue: root.ci}
        etl-daily: {queue: root.etl}
        other: {queue: root.dev}
  - {at: 1s, refused: rule 1, submit: [{name: rejected, user: robot, groups: [suspended], tasks: *one}]}
  - {at: 2s, refused: nowhere, submit: [{name: etl-typo, queue: nowhere, tasks: *one}]}
  - {at: 3s, refused: stopped, submit: [{name: etl-shut, queue: shut, tasks: *one}]}
