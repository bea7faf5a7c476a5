# Run with: promtool test rules alerts_test.yml
# Samples are a minute apart. Each alert is shown quiet as well as firing.
rule_files: [alerts.yml]
tests:
  - name: a failover is quiet, and two standbys are not
    interval: 1m
    input_series:
      - {series: 'up{job="heddle", instance="a"}', values: 1x10}
      - {series: 'up{job="heddle", instance="b"}', values: 1x10}
      - {series: 'heddle_leader{job="heddle", instance="a"}', values: 1 1 0 0 0 0 0 0 0 0 0}
      - {series: 'heddle_leader{job="heddle", instance="b"}', values: 0 0 0 1 1 1 0 0 0 0 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: HeddleNoLeader}
      - {eval_time: 5m, alertname: HeddleNoLeader}
      - eval_time: 8m
        alertname: HeddleNoLeader
        exp_alerts: &no-leader
          - exp_labels: {job: heddle, severity: critical}
            exp_annotations:
              summary: No server of heddle leads
              description: Running tasks go on, but nothing is admitted or placed. Read the servers' logs, and check the store.

  - name: the only server dies, beside a cluster that is well
    interval: 1m
    input_series:
      - {series: 'up{job="heddle", instance="a"}', values: 1 1 0x10}
      - {series: 'heddle_leader{job="heddle", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="heddle-lab", instance="b"}', values: 1x12}
      - {series: 'heddle_leader{job="heddle-lab", instance="b"}', values: 1x12}
      - {series: 'up{job="other", instance="c"}', values: 0x12}
    alert_rule_test:
      - {eval_time: 4m, alertname: HeddleNoLeader, exp_alerts: *no-leader}
      - {eval_time: 4m, alertname: HeddleServerDown}
      - eval_time: 8m
        alertname: HeddleServerDown
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, severity: warning}
            exp_annotations:
              summary: a cannot be scraped
              description: The server is down, or the credential that Prometheus uses has expired.

  - name: one error of each kind
    interval: 1m
    input_series:
      - {series: 'heddle_store_errors_total{job="heddle", instance="a"}', values: 0 0 0 1x20}
      - {series: 'heddle_internal_errors_total{job="heddle", instance="a"}', values: 0 0 0 1x20}
    alert_rule_test:
      - {eval_time: 2m, alertname: HeddleStoreErrors}
      - {eval_time: 2m, alertname: HeddleInternalErrors}
      - eval_time: 4m
        alertname: HeddleStoreErrors
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, severity: critical}
            exp_annotations:
              summary: a could not use its store
              description: It stopped leading, or could not begin to. Its log has the cause, such as a full disk or an absent etcd.
      - eval_time: 4m
        alertname: HeddleInternalErrors
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, severity: warning}
            exp_annotations:
              summary: a met a fault of its own
              description: Read its log, and run 'heddle audit'.
      - {eval_time: 20m, alertname: HeddleStoreErrors}
      - {eval_time: 20m, alertname: HeddleInternalErrors}

  - name: a failed audit and a refused file count only while their server leads
    interval: 1m
    input_series:
      - {series: 'heddle_leader{job="heddle", instance="a"}', values: 1x9 0x5}
      - {series: 'heddle_audit_problems{job="heddle", instance="a"}', values: 0 0 3x13}
      - {series: 'heddle_config_refused{job="heddle", instance="a"}', values: 0 0 1x13}
    alert_rule_test:
      - {eval_time: 1m, alertname: HeddleAuditFailed}
      - eval_time: 2m
        alertname: HeddleAuditFailed
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, severity: critical}
            exp_annotations:
              summary: The totals of heddle differ from their recount
              description: This is a fault in Heddle. Keep what 'heddle audit' prints, then restart the leader, which counts afresh.
      - {eval_time: 4m, alertname: HeddleConfigRefused}
      - eval_time: 8m
        alertname: HeddleConfigRefused
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, severity: warning}
            exp_annotations:
              summary: The queue file on a is refused
              description: The last good config stays in force. 'heddle config reload' lists the problems.
      - {eval_time: 12m, alertname: HeddleAuditFailed}
      - {eval_time: 12m, alertname: HeddleConfigRefused}

  - name: two nodes fall silent, and are given up
    interval: 1m
    input_series:
      - {series: 'heddle_nodes{job="heddle", instance="a", state="ready"}', values: 10 8x15}
      - {series: 'heddle_nodes{job="heddle", instance="a", state="disconnected"}', values: 0 2x9 0x5}
      - {series: 'heddle_nodes_expired_total{job="heddle", instance="a"}', values: 0x10 2x5}
    alert_rule_test:
      - {eval_time: 3m, alertname: HeddleNodesDisconnected}
      - eval_time: 8m
        alertname: HeddleNodesDisconnected
        exp_alerts:
          - exp_labels: {job: heddle, severity: warning}
            exp_annotations:
              summary: "Nodes of heddle are disconnected: 2"
              description: Their tasks run again elsewhere after --node-expiry. 'heddle nodes --state disconnected' names them.
      - {eval_time: 8m, alertname: HeddleNodesLost}
      - {eval_time: 13m, alertname: HeddleNodesDisconnected}
      - eval_time: 13m
        alertname: HeddleNodesLost
        exp_alerts:
          - exp_labels: {job: heddle, severity: warning}
            exp_annotations:
              summary: heddle has given up nodes
              description: They were silent for --node-expiry, and their tasks went back to pending. The leader's log names them.

  - name: two starved leaves are named, and neither their ancestors nor one that is seldom starved
    interval: 1m
    input_series:
      - {series: 'heddle_queue_starved_seconds_total{job="heddle", instance="a", queue="root"}', values: 0+60x30}
      - {series: 'heddle_queue_starved_seconds_total{job="heddle", instance="a", queue="root.prod"}', values: 0+60x30}
      - {series: 'heddle_queue_starved_seconds_total{job="heddle", instance="a", queue="root.prod.etl"}', values: 0+60x30}
      - {series: 'heddle_queue_starved_seconds_total{job="heddle", instance="a", queue="root.prod.reports"}', values: 0+50x30}
      - {series: 'heddle_queue_starved_seconds_total{job="heddle", instance="a", queue="root.dev"}', values: 0+5x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: HeddleQueueStarved}
      - eval_time: 25m
        alertname: HeddleQueueStarved
        exp_alerts:
          - exp_labels: {job: heddle, queue: root.prod.etl, severity: warning}
            exp_annotations:
              summary: root.prod.etl is starved
              description: &starved Its work waits while it holds less than its entitlement. Ask 'heddle why' about one of its apps.
          - exp_labels: {job: heddle, queue: root.prod.reports, severity: warning}
            exp_annotations: {summary: root.prod.reports is starved, description: *starved}

  - name: a server that restarts once is quiet, and one that keeps restarting is not
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="heddle", instance="a"}', values: 100+60x10}
      - {series: 'process_start_time_seconds{job="heddle", instance="b"}', values: 100 100 220x8}
      - {series: 'process_start_time_seconds{job="other", instance="c"}', values: 100+60x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: HeddleServerCrashLooping}
      - eval_time: 5m
        alertname: HeddleServerCrashLooping
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, severity: critical}
            exp_annotations:
              summary: a keeps restarting
              description: It has started 5 times in 30 minutes. Its log says why it stops.

  - name: every agent restarting once is quiet, and one that keeps restarting is not
    interval: 1m
    input_series:
      - {series: 'heddle_leader{job="heddle", instance="a"}', values: 1x30}
      - {series: 'heddle_rpc_requests_total{job="heddle", instance="a", method="heddle.v1.NodeService/ConnectNode", code="Canceled"}', values: 0+20x30}
      - {series: 'heddle_leader{job="heddle-lab", instance="b"}', values: 1x30}
      - {series: 'heddle_rpc_requests_total{job="heddle-lab", instance="b", method="heddle.v1.NodeService/ConnectNode", code="Canceled"}', values: 0 500 1000x28}
    alert_rule_test:
      - {eval_time: 10m, alertname: HeddleNodesCrashLooping}
      - eval_time: 20m
        alertname: HeddleNodesCrashLooping
        exp_alerts:
          - exp_labels: {job: heddle, severity: warning}
            exp_annotations:
              summary: Nodes of heddle keep reconnecting
              description: An agent is restarting or being refused, or its network is failing. Watch 'heddle nodes --state disconnected', and read the agents' logs.

  - name: long lives warn 14 days ahead, and a short one in its last quarter
    interval: 1m
    input_series:
      - {series: 'heddle_credential_issued_timestamp_seconds{job="heddle", instance="a", kind="node", holder="n1"}', values: '-9000000+0x60'}
      - {series: 'heddle_credential_expiry_timestamp_seconds{job="heddle", instance="a", kind="node", holder="n1"}', values: 1211400x60}
      - {series: 'heddle_credential_issued_timestamp_seconds{job="heddle", instance="a", kind="user", holder="ann"}', values: 0x60}
      - {series: 'heddle_credential_expiry_timestamp_seconds{job="heddle", instance="a", kind="user", holder="ann"}', values: 3600x60}
      - {series: 'heddle_certificate_issued_timestamp_seconds{job="heddle", instance="a", use="tls-cert"}', values: '-9000000+0x60'}
      - {series: 'heddle_certificate_expiry_timestamp_seconds{job="heddle", instance="a", use="tls-cert"}', values: 1211400x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: HeddleCredentialExpiring}
      - {eval_time: 20m, alertname: HeddleCertificateExpiring}
      - eval_time: 50m
        alertname: HeddleCredentialExpiring
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, kind: node, holder: n1, severity: warning}
            exp_annotations:
              summary: The credential of node n1 expires in 13d 23h 40m 0s
              description: &renew Make another with 'heddle creds issue' and put it in the old file's place, or revoke it if it is not needed.
          - exp_labels: {job: heddle, instance: a, kind: user, holder: ann, severity: warning}
            exp_annotations: {summary: The credential of user ann expires in 10m 0s, description: *renew}
      - eval_time: 50m
        alertname: HeddleCertificateExpiring
        exp_alerts:
          - exp_labels: {job: heddle, instance: a, use: tls-cert, severity: warning}
            exp_annotations:
              summary: The tls-cert certificate of a expires in 13d 23h 40m 0s
              description: Put a new one in its file. Only a new etcd-ca needs a restart.
