# A lost node uses up no retry. A task that is out of retries fails its job, once the others end.
config:
  root: {}
nodes: [{name: first, resources: {cpu: 4}}]
steps:
  - at: 0s
    submit:
      - name: job
        tasks:
          - {name: hangs, resources: {cpu: 1}, timeout: 1m, retries: 1}
          - {name: works, resources: {cpu: 1}, duration: 5m}
  - {at: 30s, loseNode: first, expect: {apps: {job: {state: running, pending: 2, failed: 0}}}}
  - {at: 1m, addNodes: [{name: second, resources: {cpu: 4}}]}
  - {at: 2m59s, expect: {apps: {job: {running: 2, failed: 0}}, queues: {root: {containersAllocated: 5}}}}
  - {at: 3m, expect: {apps: {job: {state: running, running: 1, failed: 1}}}}
  - {at: 6m, expect: {apps: {job: {state: failed, succeeded: 1, message: timeout}}}}
