config:
  root: {queues: {eng: {queues: {web: {}, ml: {}}}}}
nodes: [{name: node, resources: {cpu: 10}}]
steps:
  - {at: 0s, submit: [{name: site, user: ana, queue: web, tasks: [{count: 3, resources: {cpu: 1}}]}]}
  - at: 1s
    reload: &moved {root: {queues: {org: {queues: {rnd: {formerly: root.eng, queues: {web: {}, ml: {}}}}}}}}
    expect:
      apps: {site: {queue: root.org.rnd.web, running: 3}}
      queues:
        root.eng: null
        root.eng.web: null
        root.org: {allocated: {cpu: 3}}
        root.org.rnd: {allocated: {cpu: 3}, appsSubmitted: 1}
        root.org.rnd.web: {containersAllocated: 3}
      users: {root.org/ana: {allocated: {cpu: 3}}}
  - {at: 2s, reload: *moved, expect: {queues: {root.org.rnd: {appsSubmitted: 1}}}}
  - {at: 3s, kill: site, expect: {queues: {root.org: {allocated: {cpu: 0}}}}}
