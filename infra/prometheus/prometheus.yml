global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

# A Compose service's name resolves to each of its containers, so scaled instances are found too.
scrape_configs:
  - job_name: ingest
    dns_sd_configs: [{names: [ingest], type: A, port: 9101}]
  - job_name: windowing
    dns_sd_configs: [{names: [windowing], type: A, port: 9102}]
  - job_name: inference
    dns_sd_configs: [{names: [inference], type: A, port: 9103}]
  - job_name: alerts
    dns_sd_configs: [{names: [alerts], type: A, port: 9104}]
