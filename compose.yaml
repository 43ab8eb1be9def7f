# For trying edgelink on one machine; see docs/guides/containers.md. Anyone can read the passwords
# here, so the ports are published on loopback only.
name: edgelink

services:
  postgres:
    image: postgres:15
    environment: {POSTGRES_USER: edgelink, POSTGRES_PASSWORD: trial}
    volumes: ["links:/var/lib/postgresql/data"]
    healthcheck:
      # While the image sets up a new database, a temporary server answers on the Unix socket.
      # Only the real one answers over TCP.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=edgelink]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    command: [redis-server, --maxmemory, 1gb, --maxmemory-policy, volatile-lru]

  service:
    image: edgelink-service
    build: {context: ., dockerfile: Containerfile, target: service}
    environment: &settings
      EDGELINK_POSTGRES: host=postgres dbname=edgelink user=edgelink password=trial
      EDGELINK_REDIS: redis://redis
      EDGELINK_BASE_URL: http://127.0.0.1:8080
    ports: ["127.0.0.1:8081:8081"]
    stop_grace_period: 15s  # longer than drain_timeout
    depends_on: &backends
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_started}

  edge:
    image: edgelink-edge
    build: {context: ., dockerfile: Containerfile, target: edge}
    environment:
      EDGELINK_POSTGRES: host=postgres dbname=edgelink user=edgelink_edge password=trial-edge
      EDGELINK_REDIS: redis://redis
      EDGELINK_STATE_PATH: /var/lib/edgelink/state
    hostname: edge  # takedowns know an edge by its name, so a new container must keep it
    volumes: ["state:/var/lib/edgelink"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on: *backends

  migrate:
    image: edgelink-service
    pull_policy: never  # it is built above
    environment: *settings
    entrypoint: [sh, -c]
    command:
      - echo trial-edge >/tmp/password &&
        edgelink migrate --edge-role edgelink_edge --edge-password-file /tmp/password
    depends_on:
      postgres: {condition: service_healthy}

volumes:
  links:
  state:
