# Kafka, two workers, the web app, Prometheus and Grafana on one machine. docs/compose.md says how to use it.
name: mailstencil

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local # rotates, unlike the default

# Each service builds under a name of its own, from the same cached layers, so none is looked for in a registry.
x-mailstencil: &mailstencil
  <<: *service
  build:
    context: ..
    dockerfile: compose/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_HEAP_OPTS: -Xms256m -Xmx1g
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Containers come in at kafka:19092, and programs on this machine at the published port.
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # Workers make the topics. One made by an early client would have the wrong settings.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      # The tool is a Java program, and would otherwise take the broker's heap settings.
      test: [CMD-SHELL, "KAFKA_HEAP_OPTS=-Xmx64m /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 2m
    stop_grace_period: 30s

  worker:
    <<: *mailstencil
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      MAILSTENCIL_BROKER: kafka:19092
      MAILSTENCIL_CONFIG: /etc/mailstencil.toml
      MAILSTENCIL_SECRET: ${MAILSTENCIL_SECRET:?make compose/.env first, as docs/compose.md shows}
    volumes:
      - /var/lib/mailstencil # unnamed, so that each replica gets its own. Kafka holds the same state
      - ./mailstencil.toml:/etc/mailstencil.toml:ro
    stop_grace_period: 30s # a worker drains for 25 at most

  # For a mail server on this machine. compose/postfix has Postfix's side.
  lmtp:
    <<: *mailstencil
    profiles: [lmtp]
    depends_on:
      worker: {condition: service_healthy}
    command: [lmtp, --host, 0.0.0.0, --port, "2003"]
    ports: ["127.0.0.1:${LMTP_PORT:-2003}:2003"]
    environment:
      MAILSTENCIL_BROKER: kafka:19092
      MAILSTENCIL_CONFIG: /etc/mailstencil.toml
    volumes:
      - ./mailstencil.toml:/etc/mailstencil.toml:ro
    healthcheck:
      test: [CMD, python, -I, -c, "import smtplib; smtplib.LMTP('127.0.0.1', 2003, 'localhost').quit()"]
      interval: 30s
    stop_grace_period: 15s # it answers for the mail in hand within 10

  app:
    <<: *mailstencil
    depends_on:
      worker: {condition: service_healthy}
    command: [serve, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:${APP_PORT:-8080}:8080"]
    environment:
      MAILSTENCIL_BROKER: kafka:19092
      MAILSTENCIL_CONFIG: /etc/mailstencil.toml
      MAILSTENCIL_SECRET: ${MAILSTENCIL_SECRET:?make compose/.env first, as docs/compose.md shows}
      MAILSTENCIL_TOKEN: ${MAILSTENCIL_TOKEN:-${GRAFANA_PASSWORD:-}}
      MAILSTENCIL_WEB_PORT: 8080 # for the image's health check
    volumes:
      - ./mailstencil.toml:/etc/mailstencil.toml:ro

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=15d
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:11.6.3
    depends_on:
      prometheus: {condition: service_healthy}
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?make compose/.env first, as docs/compose.md shows}
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/clusters.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 2m

  demo:
    <<: *mailstencil
    profiles: [demo]
    restart: "no"
    depends_on:
      worker: {condition: service_healthy}
    entrypoint: [bash, /demo.sh]
    environment:
      MAILSTENCIL_BROKER: kafka:19092
      MAILSTENCIL_CONFIG: /etc/mailstencil.toml
    volumes:
      - ./demo.sh:/demo.sh:ro
      - ./mailstencil.toml:/etc/mailstencil.toml:ro
    healthcheck:
      disable: true

volumes:
  kafka:
  prometheus:
  grafana:
