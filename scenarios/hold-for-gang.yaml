# The gang needs both nodes. The oldest hold may pass holds.max.
config:
  root: {queues: {a: {guarantee: 10%}, b: {guarantee: 90%}}}
nodes: [{name: node, count: 2, resources: {cpu: 4}}]
steps:
  - at: 0s
    submit:
      - name: small
        queue: a
        tasks:
          - {count: 2, resources: {cpu: 1}, duration: 50s}
          - {count: 6, resources: {cpu: 1}, duration: 100s}
          - {count: 100, resources: {cpu: 1}, duration: 100s}
  - {at: 1s, submit: [{name: gang, queue: b, gang: true, tasks: [{count: 2, resources: {cpu: 4}, duration: 1m}]}]}
  - {at: 55s, expect: {apps: {small: {running: 8}}}}
  - {at: 120s, expect: {apps: {small: {running: 2, reason: held}}, queues: {root.b: {held: {cpu: 6}}}}}
  - {at: 150s, expect: {apps: {gang: {running: 2}, small: {running: 0, preempted: 0}}}}
  - {at: 210s, expect: {apps: {gang: {state: succeeded}, small: {running: 8}}}}
