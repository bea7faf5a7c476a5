# After three failures on the only node with room, the last retry waits a while for another.
config:
  root: {}
nodes: [{name: n, count: 2, resources: {cpu: 4}}]
steps:
  - {at: 0s, submit: [{name: unlucky, tasks: [{resources: {cpu: 4}, retries: 3}]}]}
  - {at: 1s, submit: [{name: other, tasks: [{resources: {cpu: 4}, duration: 60s}]}]}
  - {at: 2s, fail: {app: unlucky}}
  - {at: 3s, fail: {app: unlucky}}
  - {at: 4s, fail: {app: unlucky}, expect: {apps: {unlucky: {running: 0, reason: avoiding-nodes}}}}
  - {at: 62s, expect: {apps: {unlucky: {nodes: {n-2: 1}}}}}
