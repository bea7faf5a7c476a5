# Alerts for Heddle. Each cluster is one scrape job, whose name starts with "heddle".
groups:
  - name: heddle-service
    rules:
      - alert: HeddleNoLeader
        # Counting targets makes this fire when no server answers, as well as when all stand by.
        expr: count by (job) (up{job=~"heddle.*"}) unless on (job) heddle_leader == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server of {{ $labels.job }} leads
          description: Running tasks go on, but nothing is admitted or placed. Read the servers' logs, and check the store.

      - alert: HeddleServerDown
        expr: up{job=~"heddle.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The server is down, or the credential that Prometheus uses has expired.

      - alert: HeddleServerCrashLooping
        # A server that is started again at once answers some scrapes, so HeddleServerDown stays quiet.
        expr: changes(process_start_time_seconds{job=~"heddle.*"}[30m]) > 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting"
          description: It has started {{ $value }} times in 30 minutes. Its log says why it stops.

      - alert: HeddleStoreErrors
        expr: increase(heddle_store_errors_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not use its store"
          description: It stopped leading, or could not begin to. Its log has the cause, such as a full disk or an absent etcd.

      - alert: HeddleAuditFailed
        # A server keeps this gauge and the config's from when it last led.
        expr: heddle_audit_problems > 0 and on (job, instance) heddle_leader == 1
        labels: {severity: critical}
        annotations:
          summary: The totals of {{ $labels.job }} differ from their recount
          description: This is a fault in Heddle. Keep what 'heddle audit' prints, then restart the leader, which counts afresh.

      - alert: HeddleInternalErrors
        expr: increase(heddle_internal_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} met a fault of its own"
          description: Read its log, and run 'heddle audit'.

      - alert: HeddleConfigRefused
        expr: heddle_config_refused == 1 and on (job, instance) heddle_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The queue file on {{ $labels.instance }} is refused
          description: The last good config stays in force. 'heddle config reload' lists the problems.

      - alert: HeddleCredentialExpiring
        # It fires in the last 14 days, or in the last quarter of a shorter life.
        expr: |
          heddle_credential_expiry_timestamp_seconds - time() < clamp_max(
            (heddle_credential_expiry_timestamp_seconds - heddle_credential_issued_timestamp_seconds) / 4, 14 * 86400
          )
        labels: {severity: warning}
        annotations:
          summary: The credential of {{ $labels.kind }} {{ $labels.holder }} expires in {{ $value | humanizeDuration }}
          description: Make another with 'heddle creds issue' and put it in the old file's place, or revoke it if it is not needed.

      - alert: HeddleCertificateExpiring
        expr: |
          heddle_certificate_expiry_timestamp_seconds - time() < clamp_max(
            (heddle_certificate_expiry_timestamp_seconds - heddle_certificate_issued_timestamp_seconds) / 4, 14 * 86400
          )
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.use }} certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}
          description: Put a new one in its file. Only a new etcd-ca needs a restart.

  - name: heddle-cluster
    rules:
      - alert: HeddleNodesCrashLooping
        # Agents are not scraped, and one that comes straight back is never disconnected for long.
        expr: |
          sum by (job) (
            increase(heddle_rpc_requests_total{method=~".*/ConnectNode"}[5m]) and on (job, instance) heddle_leader == 1
          ) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nodes of {{ $labels.job }} keep reconnecting
          description: An agent is restarting or being refused, or its network is failing. Watch 'heddle nodes --state disconnected', and read the agents' logs.

      - alert: HeddleNodesDisconnected
        expr: max by (job) (heddle_nodes{state="disconnected"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes of {{ $labels.job }} are disconnected: {{ $value }}"
          description: Their tasks run again elsewhere after --node-expiry. 'heddle nodes --state disconnected' names them.

      - alert: HeddleNodesLost
        expr: sum by (job) (increase(heddle_nodes_expired_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has given up nodes"
          description: They were silent for --node-expiry, and their tasks went back to pending. The leader's log names them.

      - record: job_queue:heddle_queue_starved_seconds:rate5m
        expr: sum by (job, queue) (rate(heddle_queue_starved_seconds_total[5m]))

      - alert: HeddleQueueStarved
        # A leaf's starvation counts in all its ancestors, so leave out the parent of any starved queue.
        expr: |
          job_queue:heddle_queue_starved_seconds:rate5m > 0.5
          unless on (job, queue) label_replace(
            count by (job, parent) (
              label_replace(job_queue:heddle_queue_starved_seconds:rate5m > 0.5, "parent", "$1", "queue", "(.+)[.][^.]+")
            ),
            "queue", "$1", "parent", "(.+)"
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} is starved"
          description: Its work waits while it holds less than its entitlement. Ask 'heddle why' about one of its apps.
