# The alerts that say a target is down depend on these two job names.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# Alerts reach nobody without this.
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: edgelink-edge
    static_configs:
      - targets: ["127.0.0.1:9113"]
  - job_name: edgelink-service
    static_configs:
      - targets: ["127.0.0.1:8081"]
