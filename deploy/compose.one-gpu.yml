# One GPU of 40 GB or more: one served model is the Writer and the retrieval agent. The rest stays on the CPU.
#   docker compose -f docker-compose.yml -f deploy/compose.one-gpu.yml up --wait

x-profile: &profile
  VIDEOEVOLVE_PROFILE: endpoint
  VIDEOEVOLVE_CONFIG: /state/secrets/vllm.toml
  VIDEOEVOLVE_MODEL: ${GPU_MODEL:-Qwen/Qwen3-VL-8B-Instruct}
  VIDEOEVOLVE_MODEL_URL: http://vllm:8000/v1
  VIDEOEVOLVE_MODELS__WRITER__VLLM: "true"
  VIDEOEVOLVE_MODELS__RETRIEVAL__VLLM: "true"
  VIDEOEVOLVE_MODELS__CONTROLLER__VLLM: "true"

x-caller: &caller
  environment: *profile
  networks: [default, vllm]
  depends_on:
    vllm: {condition: service_healthy}

services:
  vllm:
    extends: {file: deploy/vllm.yml, service: vllm}
    command: >-
      ${GPU_MODEL:-Qwen/Qwen3-VL-8B-Instruct} --config /state/secrets/vllm.yaml --max-model-len ${GPU_CONTEXT:-65536}
      --gpu-memory-utilization 0.92 --limit-mm-per-prompt '{"image":160,"video":0}' --generation-config vllm
      --structured-outputs-config '{"backend":"xgrammar","disable_any_whitespace":true}'
      --logprobs-mode processed_logprobs --enable-scale-out
    depends_on:
      credentials: {condition: service_completed_successfully}
    deploy:
      resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}

  writer: *caller
  policy: *caller

  gateway:
    environment: *profile

networks:
  vllm:

volumes:
  vllm-cache:
