# Every service on CPU, with the `local` models. Settings go in a .env file beside this one; see docs/deploying.md.
# `make stack` runs these same commands as local processes, so each path that they use is under /state.

name: videoevolve

x-image: &image
  image: videoevolve:local
  pull_policy: never

x-confined: &confined
  user: "1000:1000"
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: {driver: local}

x-service: &service
  <<: [*image, *confined]
  restart: unless-stopped
  stop_grace_period: 40s
  env_file: [{path: .env, required: false}]
  # For a model server on this machine. Docker Desktop has the name anyway; Docker on Linux does not.
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on: &after-credentials
    credentials: {condition: service_completed_successfully}

x-settings: &settings
  VIDEOEVOLVE_SERVER__HOST: 0.0.0.0
  VIDEOEVOLVE_API_KEY_FILE: /state/secrets/token
  VIDEOEVOLVE_SERVICES__FRAMES: frames:7101
  VIDEOEVOLVE_SERVICES__WRITER: writer:7102
  VIDEOEVOLVE_SERVICES__EMBEDDING: embedding:7103
  VIDEOEVOLVE_SERVICES__STORE: store:7104
  VIDEOEVOLVE_SERVICES__TOOLS: tools:7105
  VIDEOEVOLVE_SERVICES__POLICY: policy:7106

x-health: &health
  interval: 15s
  timeout: 10s
  start_period: 120s

x-archive: &archive
  <<: [*image, *confined]
  profiles: [archive]
  network_mode: none
  logging: {driver: none}
  volumes: [frames:/state/frames, store:/state/store, redis:/state/redis, qdrant:/state/qdrant]

services:
  credentials:
    <<: [*image, *confined]
    build:  # once, for every service
      context: .
      dockerfile: deploy/Dockerfile
      args: {CPU_ONLY: "${CPU_ONLY:-}", PIP_EXTRA_INDEX_URL: "${PIP_EXTRA_INDEX_URL:-}"}
    command: [python, -m, deploy.credentials, /state/secrets, /state/passwords, "redis:6379"]
    env_file: [{path: .env, required: false}]
    network_mode: none
    # A new volume takes its owner from the first image that has the folder, and Redis's does not.
    volumes: [secrets:/state/secrets, passwords:/state/passwords, redis:/state/redis]

  redis:
    <<: *confined
    image: redis:8.2.2-bookworm
    # With `everysec`, a killed Redis can lose a job that it has acknowledged.
    command: [redis-server, /state/passwords/redis.conf, --bind, 0.0.0.0, --port, "6379", --dir, /state/redis,
              --appendonly, "yes", --appendfsync, always, --save, "", --maxmemory-policy, noeviction]
    restart: unless-stopped
    depends_on: *after-credentials
    networks: [databases]
    volumes: [redis:/state/redis, passwords:/state/passwords:ro]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, 'REDISCLI_AUTH="$$(cat /state/passwords/redis)" redis-cli -p 6379 ping | grep -q PONG']

  qdrant:
    <<: *confined
    image: qdrant/qdrant:v1.20.0-unprivileged
    command: [./qdrant, --config-path, /state/passwords/qdrant.yaml]
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__SERVICE__ENABLE_CORS: "false"
    restart: unless-stopped
    depends_on: *after-credentials
    networks: [databases]
    volumes: [qdrant:/qdrant/storage, passwords:/state/passwords:ro]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/6333"]

  store:
    <<: *service
    command: [videoevolve, serve, store]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/store
      VIDEOEVOLVE_SERVER__PORT: "7104"
      VIDEOEVOLVE_CONFIG: /state/passwords/store.toml
      VIDEOEVOLVE_STORE__QDRANT_URL: http://qdrant:6333
    depends_on:
      redis: {condition: service_healthy}
      qdrant: {condition: service_healthy}
    networks: [default, databases]
    volumes: [store:/state/store, secrets:/state/secrets:ro, passwords:/state/passwords:ro]
    healthcheck: {<<: *health, test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7104"]}

  frames:
    <<: *service
    command: [videoevolve, serve, frames]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/frames
      VIDEOEVOLVE_SERVER__PORT: "7101"
    volumes: [frames:/state/frames, secrets:/state/secrets:ro]
    healthcheck: {<<: *health, test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7101"]}

  writer:
    <<: *service
    command: [videoevolve, serve, writer]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/writer
      VIDEOEVOLVE_SERVER__PORT: "7102"
    volumes: &with-models [models:/state/models, secrets:/state/secrets:ro]
    healthcheck: {<<: *health, test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7102"]}

  embedding:
    <<: *service
    command: [videoevolve, serve, embedding]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/embedding
      VIDEOEVOLVE_SERVER__PORT: "7103"
    volumes: *with-models
    healthcheck: {<<: *health, test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7103"]}

  tools:
    <<: *service
    command: [videoevolve, serve, tools]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/tools
      VIDEOEVOLVE_SERVER__PORT: "7105"
    volumes: [secrets:/state/secrets:ro]
    healthcheck: {<<: *health, test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7105"]}

  policy:
    <<: *service
    command: [videoevolve, serve, policy]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/policy
      VIDEOEVOLVE_SERVER__PORT: "7106"
    volumes: *with-models
    healthcheck: {<<: *health, test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7106"]}

  gateway:
    <<: *service
    command: [videoevolve, serve, gateway]
    environment:
      <<: *settings
      VIDEOEVOLVE_HOME: /state/gateway
      VIDEOEVOLVE_SERVER__PORT: "8000"
    ports: ["127.0.0.1:${GATEWAY_PORT:-8000}:8000"]
    depends_on:
      frames: {condition: service_healthy}
      writer: {condition: service_healthy}
      embedding: {condition: service_healthy}
      store: {condition: service_healthy}
      tools: {condition: service_healthy}
      policy: {condition: service_healthy}
    volumes: [secrets:/state/secrets:ro]
    healthcheck: {<<: *health, test: [CMD, python, -m, deploy.healthz, "localhost:8000"]}

  backup:
    <<: *archive
    command: [tar, --create, --sparse, --file, "-", --directory, /state, frames, store, redis, qdrant]

  restore:
    <<: *archive
    command:
      - sh
      - -ec
      - |
        cd "$$0"
        if find frames store redis qdrant -type f | grep -q .; then
          echo "the volumes hold data; a backup is restored only into empty ones" >&2
          exit 2
        fi
        tar --extract --file -
      - /state

networks:
  databases: {internal: true}

volumes:
  frames:
  store:
  redis:
  qdrant:
  models:
  secrets:
  passwords:
