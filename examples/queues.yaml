# A queue file for three teams and their people. docs/queue-file.md describes every key.
root:
  policy: capacity
  acl:
    admin: {groups: [ops]}
  queues:
    # Production is promised 50% of the cluster, and borrows the rest while it is idle.
    prod:
      guarantee: 50%
      policy: fair
      acl:
        submit: {groups: [sre, analysts]}
      queues:
        etl: {weight: 2}      # twice what reports gets, when both are busy
        reports: {max: 50%}   # never more than half of what prod may have

    # Nobody may crowd the others out of dev, or leave work in it for days.
    dev:
      guarantee: 25%
      maxApps: 1000
      maxRunningApps: 20
      maxLifetime: 2d
      maxContainer: {cpu: 16, memory: 64Gi}
      users: {minShare: 25%, max: 2x, maxRunningApps: 5}

    # Batch work runs in order and is never preempted, so it needs a max.
    batch:
      guarantee: 15%
      max: 20%
      policy: fifo
      strict: true
      preemption: {protected: true}

    # With no guarantee, this takes the 10% that is left. Each user gets a leaf on first use.
    users:
      policy: fair
      autoCreate:
        template:
          max: {cpu: 32, gpu: 0}
        idle: 10m

# The first rule that matches decides.
placement:
  - {queue: "{requested}"}
  - {group: analysts, queue: root.prod.reports}
  - {group: eng, queue: root.dev}
  - {queue: "root.users.{user}"}

# A queue that has waited 30 s for its share takes it back. Victims get 15 s to save their work.
preemption: {enabled: true, after: 30s, grace: 15s}

allocation:
  min: {memory: 128Mi}
  step: {memory: 128Mi}
