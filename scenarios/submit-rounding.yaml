config:
  root: {}
  allocation: {min: {cpu: 500m, memory: 1Gi}, step: {memory: 512Mi, gpu: 2}, max: {memory: 3900Mi}}
nodes: [{name: node, resources: {cpu: 16, memory: 64Gi, gpu: 4}}]
steps:
  - at: 0s
    submit:
      - {name: tiny, tasks: [{resources: {cpu: 1m}}]}
      - {name: odd, tasks: [{resources: {cpu: 700m, memory: 1025Mi, gpu: 1}}]}
      - {name: near-max, tasks: [{resources: {cpu: 1, memory: 3800Mi}}]}
    expect:
      apps:
        tiny: {resources: {allocated: {cpu: 0.5, memory: 1Gi, gpu: 0}}}
        odd: {resources: {allocated: {cpu: 0.7, memory: 1536Mi, gpu: 2}}}
        near-max: {resources: {allocated: {memory: 3900Mi}}}
  - {at: 1s, refused: allocation.max, submit: [{name: over, tasks: [{resources: {memory: 3901Mi}}]}]}
  - {at: 2s, refused: nothing, submit: [{name: empty, tasks: [{resources: {cpu: 0}}]}]}
