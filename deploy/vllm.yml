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

  # The Writer's model also teaches and answers, and an episode may hold 16 pictures from each of its 12 tool calls.
  writer:
    extends: vllm
    command: >-
      Qwen/Qwen3.8-27B --config /state/secrets/vllm.yaml --max-model-len 65536 --gpu-memory-utilization 0.92
      --max-num-seqs 32 --limit-mm-per-prompt '{"image":192,"video":0}' --generation-config vllm
      --structured-outputs-config '{"backend":"xgrammar","disable_any_whitespace":true}'
      --logprobs-mode processed_logprobs --enable-scale-out
