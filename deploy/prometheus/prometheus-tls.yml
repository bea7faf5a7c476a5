# For servers whose --http is not on loopback. Make the token and the CA file beside this one:
#
#   heddle creds issue --read-only prometheus --out prometheus.creds
#   heddle creds export prometheus.creds --token heddle.token --ca heddle-ca.pem
#
# Only its owner can read the token, so give it to the account that runs Prometheus.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: heddle
    scheme: https
    authorization:
      credentials_file: heddle.token
    tls_config:
      ca_file: heddle-ca.pem
      # Every server's certificate has this name, whatever its address.
      server_name: manager.heddle.internal
    static_configs:
      # List the standbys too, and not a load balancer.
      - targets: ["rm-1:8088", "rm-2:8088"]
