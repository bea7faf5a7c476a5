# For a Prometheus on the same machine as the server or the demo. On loopback, /metrics takes
# neither TLS nor a credential.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: heddle
    static_configs:
      - targets: ["127.0.0.1:8088"]
