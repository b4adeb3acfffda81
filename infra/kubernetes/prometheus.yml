global:
  scrape_interval: 15s
rule_files: [prometheus-rules.yml]
scrape_configs:
  - job_name: litmine
    honor_labels: true
    static_configs:
      - targets: ["localhost:9091"]
  - job_name: ray
    authorization: { credentials_file: /etc/ray/auth_token }
    dns_sd_configs: # KubeRay serves each pod's metrics on this port
      - { names: [litmine-ray-metrics.litmine.svc.cluster.local], type: A, port: 8080 }
