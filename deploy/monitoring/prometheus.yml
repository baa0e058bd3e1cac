global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: pathotyper
    # Compose, and a headless Service, answer a name with the address of each replica.
    dns_sd_configs:
      - names: [api, tiling, segmentation, nuclei, features, classification, reporting]
        type: A
        port: 8000
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: component
