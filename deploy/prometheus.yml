global:
  scrape_interval: 15s

scrape_configs:
  - job_name: services
    authorization: {credentials_file: /state/secrets/token}
    dns_sd_configs:
      - {names: [frames, writer, embedding, store, tools, policy], type: A, port: 9100}
      - {names: [gateway], type: A, port: 8000}
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: job}
