global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  # The coordinator serves the whole fleet's metrics, so this target is down between runs.
  - job_name: houseguest
    static_configs:
      - targets: ["head:9464"]
