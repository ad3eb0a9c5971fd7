# The rollouts service, published on loopback for remote jobs. They need the token.
#   docker compose -f docker-compose.yml -f deploy/compose.rollouts.yml up --wait

services:
  rollouts:
    extends: {file: docker-compose.yml, service: tools}
    command: [videoevolve, serve, rollouts]
    environment:
      VIDEOEVOLVE_HOME: /state/rollouts
      VIDEOEVOLVE_SERVER__PORT: "7107"
    ports: ["127.0.0.1:${ROLLOUTS_PORT:-7107}:7107"]
    healthcheck:
      test: [CMD, python, -m, videoevolve.rpc.probe, "localhost:7107"]
