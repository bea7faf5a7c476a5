# A job for the demo. Its tasks have no command, so the simulated nodes just let the time pass.
name: my-job
queue: root.dev
tasks:
  - name: work
    count: 6
    resources: {cpu: 2, memory: 4Gi}
    duration: 5s
