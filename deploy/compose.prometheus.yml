# Prometheus, scraping every replica of the gateway and of each service.
#   docker compose -f docker-compose.yml -f deploy/compose.prometheus.yml up --wait

x-measured: &measured
  environment:
    VIDEOEVOLVE_SERVER__METRICS_PORT: "9100"

services:
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    cap_drop: [ALL]
    logging: {driver: local}
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    depends_on:
      credentials: {condition: service_completed_successfully}
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus
      - secrets:/state/secrets:ro
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9090/-/ready"]

  frames: *measured
  writer: *measured
  embedding: *measured
  store: *measured
  tools: *measured
  policy: *measured

volumes:
  prometheus:
