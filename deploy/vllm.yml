# What the vLLM servers of the GPU overrides share. None is published: vLLM's key guards only its inference routes.

services:
  vllm:
    image: vllm/vllm-openai:v0.33.0
    restart: unless-stopped
    shm_size: 16gb
    logging: {driver: local}
    environment:
      VLLM_NO_USAGE_STATS: "1"
      DO_NOT_TRACK: "1"
    networks: [vllm]
    volumes: [vllm-cache:/root/.cache, secrets:/state/secrets:ro]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      interval: 15s
      timeout: 10s
      start_period: 2h  # the first start downloads the weights
