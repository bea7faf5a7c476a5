# A gang: the four workers start together, or none does.
name: training
queue: dev
gang: true
tasks:
  - name: worker
    count: 4
    resources: {cpu: 8, memory: 32Gi, gpu: 1}
    command: [python3, train.py, --epochs, 10]
    timeout: 1d
