# PostgreSQL, Redis, workers, the dashboard and Grafana, on loopback alone. See docs/workers.md.
name: steelyard

x-steelyard: &steelyard
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-store: &store
  STEELYARD_DB: postgresql://steelyard@postgres/steelyard
  PGPASSWORD: ${PGPASSWORD:?Choose a password for PostgreSQL}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=400]
    environment:
      POSTGRES_USER: steelyard
      POSTGRES_PASSWORD: ${PGPASSWORD:?Choose a password for PostgreSQL}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, steelyard], interval: 2s, retries: 30}

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    # It holds nothing that must last. The password goes by standard input, to stay out of the list of processes.
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" | exec redis-server - --save ""']
    init: true
    environment:
      REDISCLI_AUTH: ${STEELYARD_BROKER_PASSWORD:?Choose a password for Redis}
    ports: ["127.0.0.1:6379:6379"]
    healthcheck: {test: [CMD-SHELL, redis-cli ping | grep -q PONG], interval: 2s, retries: 30}

  worker:
    <<: *steelyard
    command: [worker, --broker, "redis://redis:6379/0"]
    deploy: {replicas: "${WORKERS:-2}"}
    # Time to finish the cases that were begun.
    stop_grace_period: 3m
    environment:
      <<: *store
      STEELYARD_BROKER_PASSWORD: ${STEELYARD_BROKER_PASSWORD:?Choose a password for Redis}
    # The agents' code, and the .env with the providers' keys.
    volumes: ["${PROJECT:?Name the folder in which you give the run command}:/project:ro"]

  dashboard:
    <<: *steelyard
    command: [view, --host, 0.0.0.0, --port, "7878", --no-open]
    environment:
      <<: *store
      STEELYARD_TOKEN: ${STEELYARD_TOKEN:?Choose a token of 16 or more letters and digits for the dashboard}
    ports: ["127.0.0.1:7878:7878"]

  # Makes the role through which Grafana reads the views, once a worker has made them.
  grafana-role:
    image: postgres:17
    command: [sh, /grafana/make-reader.sh]
    environment:
      <<: *store
      STEELYARD_GRAFANA_PASSWORD: ${STEELYARD_GRAFANA_PASSWORD:?Choose a password for the role that Grafana reads with}
    volumes: ["./grafana:/grafana:ro"]
    depends_on: [worker]

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?Choose a password for the admin of Grafana}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      STEELYARD_GRAFANA_HOST: postgres:5432
      STEELYARD_GRAFANA_DATABASE: steelyard
      STEELYARD_GRAFANA_USER: steelyard_reader
      STEELYARD_GRAFANA_PASSWORD: ${STEELYARD_GRAFANA_PASSWORD:?Choose a password for the role that Grafana reads with}
      STEELYARD_GRAFANA_SSLMODE: disable
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      grafana-role: {condition: service_completed_successfully}

volumes:
  postgres:
  grafana:
