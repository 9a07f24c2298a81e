# A cluster that shows the simulated demo. It needs three secrets in deploy/.env: see docs/deployment.md.
name: hazecast

x-hazecast: &hazecast
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["hazecast:/var/lib/hazecast"] # the models, the station list and the archive
  environment:
    HAZECAST_KAFKA__BROKERS: kafka:9092
    HAZECAST_REDIS__URL: redis://redis:6379
    HAZECAST_REDIS__PASSWORD: ${REDIS_PASSWORD:?set it in deploy/.env}
    HAZECAST_HTTP__HOST: 0.0.0.0
    HAZECAST_HTTP__TOKEN: ${HAZECAST_HTTP__TOKEN:?set it in deploy/.env}
    HAZECAST_ALERTS__ALERTMANAGER_URL: http://alertmanager:9093
    # For the demo alone: it orders the cycles itself, and its few stations must make several shards.
    HAZECAST_FORECAST__ISSUE_HOURS: "[]"
    HAZECAST_FORECAST__DUST_STATIONS: '["*"]'
    HAZECAST_WORKER__SHARD_SIZE: "3"

services:
  demo:
    <<: *hazecast
    command: [demo, --in-place]
    ports: ["127.0.0.1:8642:8642"]
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }

  worker:
    <<: *hazecast
    command: [run]
    deploy: { replicas: 2 }
    depends_on:
      demo: { condition: service_healthy } # by then it has written the models and the station list

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 20s
      timeout: 20s
      start_period: 2m

  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    user: redis
    volumes: ["redis:/data"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    # The password goes in on standard input, where no process list shows it.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        appendonly yes
        maxmemory-policy noeviction
        END
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 1m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [hazecast_token]
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  hazecast_token: { environment: HAZECAST_HTTP__TOKEN }

volumes: { hazecast: {}, kafka: {}, redis: {}, prometheus: {}, alertmanager: {}, grafana: {} }
