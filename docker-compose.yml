# The whole system on one host, watching the simulated station in infra/station. See docs/deployment.md.

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-environment: &environment
  GATEWATCH_SITE: /station/site.yaml
  GATEWATCH_METRICS_HOST: 0.0.0.0
  GATEWATCH_STREAM__KAFKA__BROKERS: kafka:19092
  GATEWATCH_STREAM__REDIS__HOST: redis

x-check: &check {interval: 10s, timeout: 10s, retries: 3, start_period: 90s}

x-service: &service
  <<: *confined
  build: {context: ., dockerfile: infra/Dockerfile}
  init: true
  stop_grace_period: 30s
  environment: *environment
  volumes: ["./infra/station:/station:ro"]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

x-inference: &inference
  <<: *service
  command: [gatewatch, inference]
  shm_size: 1gb
  healthcheck: {<<: *check, test: [CMD, wget, -qO-, "http://127.0.0.1:9103/readyz"]}

services:
  ingest:
    <<: *service
    command: [gatewatch, ingest]
    volumes: ["./infra/station:/station:ro", "ingest:/data"]
    healthcheck: {<<: *check, test: [CMD, wget, -qO-, "http://127.0.0.1:9101/readyz"]}

  windowing:
    <<: *service
    command: [gatewatch, windowing]
    healthcheck: {<<: *check, test: [CMD, wget, -qO-, "http://127.0.0.1:9102/readyz"]}

  inference: *inference

  inference-gpu:
    <<: *inference
    profiles: [gpu]
    build: {context: ., dockerfile: infra/Dockerfile, args: {EXTRAS: "serve,train"}}
    networks: {default: {aliases: [inference]}}
    deploy: {resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}}

  alerts:
    <<: *service
    command: [gatewatch, alerts]
    environment: {<<: *environment, GATEWATCH_ALERTS__HOST: 0.0.0.0}
    volumes: ["./infra/station:/station:ro", "alerts:/data"]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: {<<: *check, test: [CMD, wget, -qO-, "http://127.0.0.1:9104/readyz"]}

  kafka:
    <<: *confined
    image: apache/kafka:4.4.0
    user: appuser
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://kafka:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_RETENTION_CHECK_INTERVAL_MS: "30000" # So that infrared leaves the disk on time.
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck: {<<: *check, test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]}

  # Writes nothing to disk: it holds infrared, and all else in it can be rebuilt from Kafka.
  redis:
    <<: *confined
    image: redis:8
    user: redis
    command: [redis-server, --bind, 0.0.0.0, --protected-mode, "no", --save, "", --maxmemory, 1gb,
              --maxmemory-policy, volatile-ttl]
    healthcheck: {<<: *check, test: [CMD, redis-cli, -h, 127.0.0.1, ping]}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    user: nobody
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus,
              "--web.listen-address=0.0.0.0:9090"]
    volumes: ["./infra/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck: {<<: *check, test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]}

  # Read-only, with no accounts, and told to contact nobody.
  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    user: "472"
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/gatewatch.json
    volumes:
      - ./infra/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./infra/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck: {<<: *check, test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]}

volumes:
  alerts:
  ingest:
  kafka:
  prometheus:
