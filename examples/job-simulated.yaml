# Tasks with no command run on simulated nodes, such as those of `heddle demo` and `heddle nm-sim`.
# With no queue named, the placement rules choose one.
name: rehearsal
tasks:
  - count: 20
    resources: {cpu: 2, memory: 4Gi}
    duration: 30s
