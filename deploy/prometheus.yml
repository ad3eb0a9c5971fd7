global:
  scrape_interval: 15s

scrape_configs:
  # By name, because the gateway refuses a Host header that it was not told of.
  - job_name: gateway
    authorization: {credentials_file: /state/secrets/token}
    static_configs:
      - targets: ["gateway:8000"]

  - job_name: services
    authorization: {credentials_file: /state/secrets/token}
    dns_sd_configs:
      - {names: [frames, writer, embedding, store, tools, policy], type: A, port: 9100}
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: job}
