# Two groups of tasks. They are served in the order listed, and neither waits for the other to end.
name: etl
queue: root.prod.etl
priority: 10
tasks:
  - name: extract
    count: 10
    resources: {cpu: 1, memory: 2Gi}
    executor: {memory: 1Gi}   # charged once on each node that runs any of these
    command: [python3, extract.py, --batch, 500]
    env: {LOG_LEVEL: info}
    workdir: /srv/etl
    timeout: 2h
    retries: 2
    prefer: {racks: [r1]}
  - name: compact
    resources: {cpu: 500m, memory: 512Mi}
    command: [sh, -c, "./compact > compact.log"]   # a shell runs only if the command names one
    workdir: /srv/etl
    selector: {disk: ssd}
