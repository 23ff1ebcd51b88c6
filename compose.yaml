# `docker compose up`        Lagotto and SearXNG, at http://localhost:8000
# `docker compose up proxy`  two replicas behind HAProxy, with Valkey and PostgreSQL, at http://localhost:8080
# Settings in .env reach Lagotto. See docs/docker.md.
name: lagotto

x-settings: &settings
  SEARXNG_URL: http://searxng:8080
  SEARCH_SOURCES: ${SEARCH_SOURCES:-searxng,builtin}
  # Safe while the ports below stay on 127.0.0.1. Set API_KEYS before you publish them any wider.
  ALLOW_ANONYMOUS: ${ALLOW_ANONYMOUS:-true}
  MCP_ALLOWED_HOSTS: lagotto,lagotto:*,proxy,proxy:*,${MCP_ALLOWED_HOSTS:-}
  # Files and folders that .env names are the host's, and do not exist in the container.
  DATA_DIR: /data
  MODEL_DIR: /opt/models
  BROWSER_PATH: /usr/bin/chromium
  # With the prefix, .env would win over the lines above. An empty value counts as none.
  LAGOTTO_SEARXNG_URL: ""
  LAGOTTO_DATA_DIR: ""
  LAGOTTO_MODEL_DIR: ""
  LAGOTTO_BROWSER_PATH: ""

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-lagotto: &lagotto
  <<: *service
  build: .
  env_file:
    - path: .env
      required: false
  # In a container, localhost is the container. This name is the host, on Linux as in Docker Desktop.
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Docker's own seccomp profile forbids the namespaces that Chromium's sandbox is made of.
  security_opt: ["seccomp=./docker/seccomp.json", "no-new-privileges:true"]
  cap_drop: [ALL]
  stop_grace_period: 1m

x-replica: &replica
  <<: *lagotto
  profiles: [replicas]
  environment:
    <<: *settings
    REDIS_URL: redis://valkey:6379
    DATABASE_URL: postgresql://lagotto:${POSTGRES_PASSWORD:-lagotto}@postgres/lagotto
    LAGOTTO_REDIS_URL: ""
    LAGOTTO_DATABASE_URL: ""
  networks: [default, stores]
  depends_on:
    searxng: { condition: service_started }
    valkey: { condition: service_healthy }
    postgres: { condition: service_healthy }

services:
  lagotto:
    <<: *lagotto
    environment: *settings
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    depends_on: [searxng]

  searxng:
    <<: *service
    image: searxng/searxng:latest # its scrapers age quickly: pull it often
    environment:
      # It signs links of SearXNG's own pages, which are not published.
      SEARXNG_SECRET: ${SEARXNG_SECRET:-unpublished}
      GRANIAN_BLOCKING_THREADS: "32" # searches at a time; the image's own is 4
    volumes: ["./docker/searxng/settings.yml:/etc/searxng/settings.yml:ro"]

  proxy:
    <<: *service
    profiles: [replicas]
    image: haproxy:lts-alpine
    environment:
      LISTEN: :8080
      REPLICA_1: replica-1:8000
      REPLICA_2: replica-2:8000
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./docker/haproxy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on:
      replica-1: { condition: service_healthy }
      replica-2: { condition: service_healthy }

  replica-1: *replica
  replica-2: *replica

  valkey:
    <<: *service
    profiles: [replicas]
    image: valkey/valkey:8-alpine
    command: ["valkey-server", "--maxmemory", "512mb", "--maxmemory-policy", "allkeys-lru", "--save", ""]
    networks: [stores]
    healthcheck:
      test: ["CMD", "valkey-cli", "ping"]
      interval: 2s
      start_period: 30s

  postgres:
    <<: *service
    profiles: [replicas]
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: lagotto
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-lagotto}
    networks: [stores]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it first sets itself up, it already answers on its socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "lagotto"]
      interval: 2s
      start_period: 1m

networks:
  stores:
    internal: true

volumes:
  data:
  postgres:
