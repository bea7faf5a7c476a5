# Hadoop's TestSchedulerUtils.testNormalizeRequest, and its form WithDominantResourceCalculator. The sizes
# that are accepted are YARN's.
# Differs: YARN's rounding raises a negative or empty ask to the minimum, and cuts a large one to the
# maximum. Here those are refused.
config:
  root: {}
  allocation: {min: &unit {cpu: 1, memory: 1Gi}, step: *unit, max: {cpu: 10, memory: 8Gi}}
nodes: [{name: node, resources: {cpu: 10, memory: 64Gi}}]
steps:
  - at: 0s
    submit:
      - {name: no-cpu, tasks: [{resources: {cpu: 0, memory: 1536Mi}}]}
      - {name: exact, tasks: [{resources: {memory: 2048Mi}}]}
      - {name: just-over, tasks: [{resources: {memory: 1034Mi}}]}
      - {name: near-max, tasks: [{resources: {memory: 8182Mi}}]}
    expect:
      apps:
        no-cpu: &two {resources: {allocated: {cpu: 1, memory: 2Gi}}}
        exact: *two
        just-over: *two
        near-max: {resources: {allocated: {memory: 8Gi}}}
  - {at: 1s, submit: [{name: negative, tasks: [{resources: {cpu: -1, memory: -1024Mi}}]}], refused: negative}
  - {at: 1s, submit: [{name: empty, tasks: [{resources: {cpu: 0, memory: 0Mi}}]}], refused: asks for nothing}
  - {at: 1s, submit: [{name: over-max, tasks: [{resources: {memory: 8292Mi}}]}], refused: allocation.max}
  - at: 2s # Rounding stops at a max that is not a whole number of steps.
    reload:
      root: {}
      allocation: {min: *unit, step: *unit, max: {cpu: 10, memory: 8182Mi}}
  - at: 3s
    submit: [{name: capped, tasks: [{resources: {memory: 8092Mi}}]}]
    expect: {apps: {capped: {resources: {allocated: {memory: 8182Mi}}}}}
