# The demo's queue file. Save a change and the manager applies it at once, or refuses it whole.
# Some things to try:
#
#   - Raise dev's users.max to 32 cpu. The rest of app-1 starts.
#   - Swap the guarantees of prod and research. Preemption moves the cluster over.
#   - Give research "max: 40%". Nothing is killed, but it borrows no more.
#   - Misspell a key. The file is refused, and the old one stays in force.
root:
  # Under "capacity", each queue is promised its guarantee, and borrows what others leave idle.
  policy: capacity
  queues:
    prod:
      guarantee: 50%
      # Under "fair", busy queues share by weight, and the apps of one queue share equally.
      policy: fair
      queues:
        etl: {weight: 3}
        reports: {max: 40%}

    research:
      guarantee: 15%
      # When two users compete here, each gets half.
      users: {minShare: 50%}

    # The GPUs are reserved for this queue. Its jobs have time limits, so while a large one waits for
    # its planned start, small ones that will end by then use the idle GPUs: that is backfill.
    training:
      guarantee: 5%

    dev:
      guarantee: 20%
      max: 30%
      users:
        max: {cpu: 24}

    batch:
      guarantee: 10%
      max: 25%
      # Under "fifo", apps go in order of arrival. "strict" lets none pass the first in line.
      policy: fifo
      strict: true

# A queue that has waited this long for its share takes it back from those who borrowed it.
# Their tasks are marked, killed after the grace, and run again later. A real cluster waits longer.
preemption: {enabled: true, after: 2s, grace: 2s}

# Large work that has waited this long gets a planned start.
holds: {after: 2s, max: 100%}
